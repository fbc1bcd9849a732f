#include "train/run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/output_file.h"
#include "model/model_file.h"
#include "model/run_files.h"

namespace convoy {

RunFolder::RunFolder(Path folder, std::string config, int64_t keep, bool force)
    : folder_(std::move(folder)), config_(std::move(config)), keep_(keep) {
  folders_.make(folder_);
  lock_.emplace(folder_);
  const std::vector<Path> earlier = files_of_runs();
  // A run has a config file with our version key in it. Without one, files with a run's names are someone else's.
  const Path config_path = folder_ / kConfigFile;
  const bool is_run = std::filesystem::is_regular_file(config_path) &&
                      read_text_file(config_path).find("format-version") != std::string::npos;
  for (const Path& file : earlier) {
    if (is_run || target_of_leftover(file.filename().string())) continue;
    throw Error(fmt::format("{} is in the way, and no run of convoy's is there to replace", file.string()),
                "move it, or choose another folder with -o");
  }
  if (is_run && !force) {
    throw Error(fmt::format("{} already holds a run", folder_.string()),
                "pass --force to replace it, or choose another folder with -o");
  }
  if (is_run) return;
  early_config_.emplace(config_path);
  write_whole_file(config_path, bytes_of(config_));
}

std::vector<Path> RunFolder::files_of_runs() const {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename().string();
    if (is_run_file_name(target_of_leftover(name).value_or(name))) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

void RunFolder::claim(const std::string& saved) {
  if (metrics_) return;
  const Uninterrupted whole_or_nothing;
  if (early_config_) {
    early_config_->keep();
  } else {
    write_whole_file(folder_ / kConfigFile, bytes_of(config_));
  }
  for (const Path& file : files_of_runs()) {
    if (file.filename() != kConfigFile && file.filename() != saved) std::filesystem::remove(file);
  }
  const Path path = folder_ / kMetricsFile;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) throw system_error("write", path);
  metrics_.emplace(descriptor, path.string());
}

void RunFolder::log(const std::string& line) {
  unlogged_ += line + '\n';
  if (early_config_) claim("");
  if (!metrics_) return;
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
  write_model(folder_ / name, info, weights);
  claim(name);
}

void RunFolder::save_epoch(const ModelInfo& info, std::span<const float> weights) {
  if (keep_ == 0) return;
  save(epoch_file_name(info.provenance.epoch), info, weights);
  const std::vector<Path> files = epoch_files_in(folder_);
  for (int64_t i = 0; i < std::ssize(files) - keep_; ++i) std::filesystem::remove(files[i]);
}

}  // namespace convoy
