#include "train/run_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/config_file.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "model/model_file.h"
#include "model/run_files.h"

namespace convoy {
namespace {

bool is_file_of_run(const std::string& name) {
  const std::optional<std::string> target = target_of_leftover(name);
  return target ? is_file_of_run(*target) : is_run_file_name(name);
}

std::string identity_line(const RunIdentity& identity) {
  std::string text;
  for (const auto& [name, value] : identity) text += fmt::format("{}={}\n", name, value);
  return fmt::format("# run {}\n", hash_text(hash_bytes(bytes_of(text))));
}

}  // namespace

RunFolder::RunFolder(Path folder, const std::string& config, const RunIdentity& identity, int64_t keep,
                     EarlierRun earlier_run)
    : folder_(std::move(folder)),
      identity_line_(identity_line(identity)),
      config_(config + identity_line_),
      keep_(keep) {
  refuse_other_work(folder_, {kRoundsFile, kSweepFile});
  folders_.make(folder_);
  lock_.emplace(folder_);
  const std::vector<Path> earlier = files_of_runs();
  // A run has a config file with our version key in it. Without one, files with a run's names are someone else's.
  const Path config_path = folder_ / kConfigFile;
  const bool is_run = std::filesystem::is_regular_file(config_path) &&
                      read_text_file(config_path).find(kConfigVersionKey) != std::string::npos;
  for (const Path& file : earlier) {
    if (is_run || target_of_leftover(file.filename().string())) continue;
    throw Error(fmt::format("{} is in the way, and no run of convoy's is there to replace", file.string()),
                "move it, or choose another folder with -o");
  }
  if (is_run && earlier_run == EarlierRun::Refuse) {
    throw Error(fmt::format("{} already holds a run", folder_.string()),
                "pass --resume to go on with it or --force to replace it, or choose another folder with -o");
  }
  resumes_ = earlier_run == EarlierRun::Resume && std::filesystem::exists(folder_ / kCheckpointFile);
  if (earlier_run == EarlierRun::Resume && !resumes_ && is_run) check_restart(earlier);
  // Before anything is written, so that jobs which are killed again and again do not fill the disk.
  for (const Path& file : earlier) {
    if (target_of_leftover(file.filename().string())) std::filesystem::remove(file);
  }
  if (is_run) return;
  early_config_.emplace(config_path);
  write_whole_file(config_path, bytes_of(config_));
}

void RunFolder::check_restart(const std::vector<Path>& earlier) const {
  if (std::ranges::none_of(earlier, [](const Path& file) { return file.extension() == ".safetensors"; })) return;
  const Path metrics = folder_ / kMetricsFile;
  const std::string config = read_text_file(folder_ / kConfigFile);
  // Older releases wrote no identity.
  const bool is_same = config.ends_with(identity_line_) || config + identity_line_ == config_;
  const bool is_young = !std::filesystem::exists(metrics) || std::ranges::count(read_text_file(metrics), '\n') <= 1;
  if (is_same && is_young) return;
  throw Error(fmt::format("{} holds a run with {}, and no {}", folder_.string(), is_same ? "models" : "other options",
                          kCheckpointFile),
              "pass --force in place of --resume to replace it, or choose another folder with -o");
}

std::vector<Path> RunFolder::files_of_runs() const {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (is_file_of_run(entry.path().filename().string())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

void RunFolder::claim(const std::string& saved) {
  if (metrics_) return;
  const Uninterrupted whole_or_nothing;
  // The checkpoint vouches for the other files, so it goes first.
  if (saved != kCheckpointFile) std::filesystem::remove(folder_ / kCheckpointFile);
  for (const Path& file : files_of_runs()) {
    if (file.filename() != kConfigFile && file.filename() != saved) std::filesystem::remove(file);
  }
  if (early_config_) {
    early_config_->keep();
  } else {
    write_whole_file(folder_ / kConfigFile, bytes_of(config_));
  }
  open_metrics();
}

void RunFolder::put(const std::string& name, FunctionRef<void(const Path&)> write) {
  if (metrics_ || early_config_) {
    write(folder_ / name);
    claim(name);
    return;
  }
  // Under a leftover's name, so that the next job clears it away if this one is killed.
  const std::string waiting = fmt::format(".{}.unfinished-first", name);
  write(folder_ / waiting);
  const Uninterrupted whole_or_nothing;
  claim(waiting);
  log_waiting_lines();
  std::filesystem::rename(folder_ / waiting, folder_ / name);
}

bool RunFolder::has_final_model() const { return std::filesystem::exists(folder_ / kFinalModelFile); }

std::optional<Path> RunFolder::checkpoint() const {
  return resumes_ ? std::optional(folder_ / kCheckpointFile) : std::nullopt;
}

void RunFolder::reopen(int64_t metrics_bytes) {
  if (early_config_) early_config_->keep();
  write_whole_file(folder_ / kConfigFile, bytes_of(config_));
  open_metrics();
  if (metrics_->size() > metrics_bytes && ftruncate(metrics_->descriptor(), metrics_bytes) != 0)
    throw system_error("shorten", folder_ / kMetricsFile);
}

void RunFolder::commit(CheckpointInfo info, const ModelInfo& model, const Plan& plan, const SavedArrays& arrays) {
  if (metrics_ && fsync(metrics_->descriptor()) != 0) throw system_error("write", folder_ / kMetricsFile);
  info.metrics_bytes = (metrics_ ? metrics_->size() : 0) + std::ssize(unlogged_);
  put(kCheckpointFile, [&](const Path& path) { write_checkpoint(path, info, model, plan, arrays); });
  if (!info.results) std::filesystem::remove(folder_ / kFinalModelFile);
}

void RunFolder::open_metrics() { metrics_ = File::open_to_append(folder_ / kMetricsFile); }

void RunFolder::log(const std::string& line) {
  unlogged_ += line + '\n';
  if (early_config_) claim("");
  if (metrics_) log_waiting_lines();
}

void RunFolder::log_waiting_lines() {
  const int64_t whole_lines = metrics_->size();
  try {
    metrics_->write(bytes_of(std::exchange(unlogged_, {})));
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::resize_file(folder_ / kMetricsFile, whole_lines, ignored);
    throw;
  }
}

void RunFolder::save(const std::string& name, const ModelInfo& info, std::span<const float> weights) {
  put(name, [&](const Path& path) { write_model(path, info, weights); });
}

void RunFolder::save_epoch(const ModelInfo& info, std::span<const float> weights) {
  if (keep_ == 0) return;
  const std::string name = epoch_file_name(info.provenance.epoch);
  save(name, info, weights);
  // Files of later epochs, from a job that was killed, do not count.
  const std::vector<Path> files = epoch_files_in(folder_);
  const int64_t count = std::ranges::find(files, folder_ / name) - files.begin() + 1;
  for (int64_t i = 0; i < count - keep_; ++i) std::filesystem::remove(files[i]);
}

void RunFolder::save_final(const ModelInfo& info, std::span<const float> weights) {
  save(kFinalModelFile, info, weights);
  for (const Path& file : epoch_files_in(folder_)) {
    // Of two such names, the longer has the larger number.
    const std::string name = file.filename().string();
    const std::string last = epoch_file_name(info.provenance.epoch);
    if (std::pair(name.size(), name) > std::pair(last.size(), last)) std::filesystem::remove(file);
  }
}

}  // namespace convoy
