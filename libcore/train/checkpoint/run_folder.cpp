#include "train/checkpoint/run_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/io/console.h"
#include "model/model_file.h"
#include "train/checkpoint/run_moves.h"
#include "train/checkpoint/saved_run.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

bool has_weights(const Path& run) {
  return std::ranges::any_of(run_files_in(run), [](const Path& file) { return file.extension() == ".safetensors"; });
}

std::string abandoned_name(const std::string& name) { return kAbandonedPrefix + name; }

std::string damaged_name(const std::string& name) { return kDamagedPrefix + name; }

}  // namespace

RunFolder::RunFolder(Path folder, EarlierRun earlier, int64_t keep)
    : folder_(std::move(folder)), earlier_(earlier), keep_(keep) {
  refuse_other_work(folder_, {kRoundsFile, kSweepFile});
  folders_.make(folder_);
  undo_interrupted_move(folder_);
  lock_.emplace(folder_);
  const std::vector<Path> files = run_files_in(folder_);
  if (files.empty()) return;
  if (!has_run_config(folder_) && saved_steps(folder_) == 0) {
    throw Error(fmt::format("{} is in the way, and no run of convoy's is there to replace", files.front().string()),
                "move it, or choose another folder with -o");
  }
  if (earlier == EarlierRun::Refuse) {
    throw Error(fmt::format("{} already holds a run", folder_.string()),
                "pass --resume to go on with it or --force to replace it, or choose another folder with -o");
  }
}

void RunFolder::start(const std::string& config, const RunIdentity& identity) {
  if (earlier_ == EarlierRun::Resume) check_restart(identity);
  remove_leftovers(folder_);
  const std::string text = config + identity_line(identity);
  if (!run_files_in(folder_).empty()) {
    waiting_config_ = text;
    return;
  }
  early_config_.emplace(folder_ / kConfigFile);
  write_whole_file(folder_ / kConfigFile, bytes_of(text));
}

void RunFolder::check_restart(const RunIdentity& identity) const {
  if (!has_weights(folder_)) return;
  const Path metrics = folder_ / kMetricsFile;
  const bool is_same = read_text_file(folder_ / kConfigFile).ends_with(identity_line(identity));
  const bool is_young = read_valid_metrics(metrics).size() <= 1;
  if (is_same && is_young) return;
  throw Error(fmt::format("{} holds a run with {}, and no {}", folder_.string(), is_same ? "models" : "other options",
                          kCheckpointFile),
              hint_without_checkpoint(folder_));
}

void RunFolder::resume(const std::string& config, const RunIdentity& identity, const ResumePoint& point) {
  remove_leftovers(folder_);  // first, so that jobs which are killed again and again do not fill the disk
  resume_config(config + identity_line(identity));
  for (const std::string& name : point.damaged_files) rename_file(name, damaged_name(name));
  if (!point.keeps_final_model) retire_final_model(point.steps);
  for (const Path& file : epoch_files_in(folder_)) {
    const std::string name = file.filename().string();
    const int64_t epoch = epoch_of_file(name).value();
    epoch <= point.whole_epochs ? epochs_.push_back(epoch) : rename_file(name, abandoned_name(name));
  }
  for (const Path& file : run_files_in(folder_)) {
    const std::string name = file.filename().string();
    if (!name.starts_with(kAbandonedPrefix)) continue;
    if (const auto epoch = epoch_of_file(name.substr(name.find('-') + 1))) abandoned_epochs_.push_back(*epoch);
  }
  std::ranges::sort(abandoned_epochs_);
  resume_log(point);
}

void RunFolder::resume_config(const std::string& text) const {
  const Path path = folder_ / kConfigFile;
  if (has_whole_config(folder_)) {
    if (read_text_file(path) == text) return;
  } else if (std::filesystem::exists(path) && !std::filesystem::is_empty(path)) {
    rename_file(kConfigFile, damaged_name(kConfigFile));
  }
  write_whole_file(path, bytes_of(text));
}

std::string RunFolder::free_name(std::string (*file_name)(int64_t, int64_t), int64_t step) const {
  int64_t copy = 1;
  while (std::filesystem::exists(folder_ / file_name(step, copy))) ++copy;
  return file_name(step, copy);
}

void RunFolder::retire_final_model(int64_t steps) const {
  const Path model = folder_ / kFinalModelFile;
  if (!std::filesystem::exists(model)) return;
  try {
    if (const std::optional<ModelInfo> info = read_model_info(SafetensorsFile(model))) steps = info->provenance.step;
  } catch (const Error& error) {
    warn(error.what());
    return rename_file(kFinalModelFile, damaged_name(kFinalModelFile));
  }
  const std::string name = free_name(finished_file_name, steps);
  rename_file(kFinalModelFile, name);
  note(fmt::format("its final model so far is kept as {}", (folder_ / name).string()));
}

void RunFolder::resume_log(const ResumePoint& point) {
  const Path path = folder_ / kMetricsFile;
  metrics_ = File::open_to_append(path);
  const Bytes bytes = metrics_->read_at(0, metrics_->size());
  const KeptLog kept = cut_metrics_log(text_of(bytes), point.steps, point.metrics_bytes);
  last_logged_loss_ = kept.lines.empty() ? 0 : kept.lines.back().loss;
  if (kept.damage) {
    warn(fmt::format("{} is damaged: {}; the log goes on from its sound lines", path.string(), *kept.damage));
    if (!bytes.empty()) write_whole_file(folder_ / damaged_name(kMetricsFile), bytes);
  }
  if (kept.text == text_of(bytes)) return;
  write_whole_file(path, bytes_of(kept.text));
  metrics_ = File::open_to_append(path);
}

void RunFolder::rename_file(const std::string& from, const std::string& to) const {
  if (rename((folder_ / from).c_str(), (folder_ / to).c_str()) != 0) throw system_error("write", folder_ / to);
}

void RunFolder::write(std::vector<NewRunFile> files, const std::string& lines) {
  if (waiting_config_) {
    const auto write_config = [&](OutputFile& file, const std::string&) { file.write(bytes_of(*waiting_config_)); };
    files.insert(files.begin(), {kConfigFile, write_config});
  }
  std::deque<OutputFile> staged;
  for (const auto& [name, write_file] : files) {
    write_file(staged.emplace_back(folder_ / name), (folder_ / name).string());
    staged.back().start_sync();
  }
  for (OutputFile& file : staged) file.finish();

  const DeferSignals whole_or_nothing;
  take_over();
  OutputFile* checkpoint = nullptr;
  OutputFile* final_model = nullptr;
  std::optional<int64_t> latest_epoch;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string& name = files[i].name;
    if (name == kCheckpointFile || name == kFinalModelFile) {
      (name == kCheckpointFile ? checkpoint : final_model) = &staged[i];
      continue;
    }
    staged[i].publish();
    if (const std::optional<int64_t> epoch = epoch_of_file(name)) latest_epoch = epochs_.emplace_back(*epoch);
  }
  append_to_log(lines, checkpoint != nullptr);
  if (checkpoint != nullptr) {
    if (std::filesystem::exists(folder_ / kCheckpointFile)) rename_file(kCheckpointFile, kPreviousCheckpointFile);
    checkpoint->publish();
  }
  if (final_model != nullptr) final_model->publish();
  if (!files.empty()) sync_folder(folder_);
  if (latest_epoch) prune_epoch_files(*latest_epoch);
}

void RunFolder::take_over() {
  if (early_config_) early_config_->keep();
  if (waiting_config_ && has_weights(folder_)) {
    const Path aside = set_replaced_run_aside(folder_);
    has_replaced_ = true;
    note(fmt::format("the earlier run is kept in {} until this one has finished", aside.string()));
  } else if (waiting_config_) {
    std::filesystem::remove(folder_ / kMetricsFile);
  }
  waiting_config_.reset();
}

void RunFolder::append_to_log(const std::string& lines, bool sync) {
  if (!metrics_) metrics_ = File::open_to_append(folder_ / kMetricsFile);
  const int64_t whole_lines = metrics_->size();
  try {
    metrics_->write(bytes_of(lines));
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::resize_file(folder_ / kMetricsFile, whole_lines, ignored);
    throw;
  }
  if (sync && fsync(metrics_->descriptor()) != 0) throw system_error("write", folder_ / kMetricsFile);
}

void RunFolder::prune_epoch_files(int64_t latest) {
  for (; std::ssize(epochs_) > keep_; epochs_.pop_front())
    std::filesystem::remove(folder_ / epoch_file_name(epochs_.front()));
  for (; !abandoned_epochs_.empty() && abandoned_epochs_.front() <= latest; abandoned_epochs_.pop_front())
    std::filesystem::remove(folder_ / abandoned_name(epoch_file_name(abandoned_epochs_.front())));
}

void RunFolder::abandon_checkpoint() {
  rename_file(kCheckpointFile, abandoned_name(kCheckpointFile));
  rename_file(kPreviousCheckpointFile, kCheckpointFile);
}

void RunFolder::clear() {
  for (const Path& file : run_files_in(folder_)) {
    if (file.filename() != kConfigFile) std::filesystem::remove(file);
  }
}

void RunFolder::finish() {
  // A job may have been killed between its last save and the pruning.
  if (keep_ > 0 && !epochs_.empty()) prune_epoch_files(epochs_.back());
  std::filesystem::remove(folder_ / abandoned_name(kCheckpointFile));
  remove_replaced_runs(folder_);
}

std::optional<Path> RunFolder::restore_earlier_run() {
  if (!std::exchange(has_replaced_, false) || earlier_ != EarlierRun::Replace) return std::nullopt;
  metrics_.reset();
  std::optional<Path> failed = restore_replaced_run(folder_);
  warn(fmt::format("this run has failed, so the one that it was to replace is back in {}", folder_.string()));
  return failed;
}

}  // namespace convoy
