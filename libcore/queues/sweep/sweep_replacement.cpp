#include "queues/sweep/sweep_replacement.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/io/folder_lock.h"
#include "base/io/output_file.h"
#include "base/io/unfinished.h"
#include "queues/task_lock.h"
#include "queues/task_queue.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

// A replacement has this name from when the old trials are gone until its own have all moved.
constexpr const char* kAdoptedFolder = "replacement-finished";

std::vector<Path> entries_of(const Path& folder) {
  std::error_code absent;
  return {std::filesystem::directory_iterator(folder, absent), {}};
}

bool is_file_of_trial(const Path& file) {
  const std::string name = file.filename().string();
  return is_run_file_name(name) || target_of_leftover(name) || name == kTrialFile || name == kTaskLogFile ||
         name == kClaimFile || name == kFolderLockFile || name == kTaskErrorFile;
}

std::vector<Path> files_of_trials(const Path& sweep) {
  std::vector<Path> files;
  for (const int64_t number : trial_numbers(sweep))
    std::ranges::copy_if(entries_of(trial_folder(sweep, number)), std::back_inserter(files), is_file_of_trial);
  return files;
}

void remove_if_empty(const Path& folder) {
  std::error_code holds_other_files;
  std::filesystem::remove(folder, holds_other_files);
}

void remove_trials(const Path& sweep) {
  for (const Path& file : files_of_trials(sweep)) std::filesystem::remove(file);
  for (const int64_t number : trial_numbers(sweep)) remove_if_empty(trial_folder(sweep, number));
}

/// Folders are merged, because an old trial's is still there if it holds a user's files. Those are not overwritten.
void move_into_place(const Path& from, const Path& to) {
  if (!std::filesystem::exists(to)) return std::filesystem::rename(from, to);
  if (!std::filesystem::is_directory(from)) return;
  for (const Path& entry : entries_of(from)) move_into_place(entry, to / entry.filename());
  remove_if_empty(from);
}

}  // namespace

std::vector<Path> files_to_replace(const Path& sweep) {
  std::vector<Path> files = files_of_trials(sweep);
  files.push_back(sweep / kSweepFile);
  for (const Path& replacement : replacement_folders(sweep))
    std::ranges::copy(files_of_trials(replacement), std::back_inserter(files));
  return files;
}

// The replacement stays complete until it is renamed, so after a kill the next job can repeat this whole function.
void adopt_replacement(const Path& sweep) {
  const Path latest = current_sweep_folder(sweep);
  const DeferSignals whole_or_nothing;
  for (const Path& abandoned : replacement_folders(sweep)) {
    if (abandoned == latest || !is_sweep_folder(abandoned)) continue;
    remove_trials(abandoned);
    for (const char* name : {kClaimFile, kSweepFile}) std::filesystem::remove(abandoned / name);
    remove_if_empty(abandoned);
  }
  remove_trials(sweep);
  std::filesystem::rename(latest, sweep / kAdoptedFolder);
  complete_adoption(sweep);
}

void give_up_failed_replacements(const Path& sweep) {
  for (Path latest = current_sweep_folder(sweep); latest != sweep; latest = current_sweep_folder(sweep)) {
    const SweepPlan plan = read_sweep_plan(latest);
    const Trials trials = read_trials(latest, plan);
    const auto has_score = [](const auto& entry) { return entry.second.value.has_value(); };
    if (count_settled(trials) < plan.trials || std::ranges::any_of(trials, has_score)) return;
    Path aside;
    for (int number = 1; aside.empty() || std::filesystem::exists(aside); ++number)
      aside = sweep / fmt::format("failed-sweep-{}", number);
    std::filesystem::rename(latest, aside);
    note(fmt::format("every trial of {} failed, so that sweep is now {}, and the one before it goes on",
                     latest.string(), aside.string()));
  }
}

bool is_half_adopted(const Path& sweep) { return std::filesystem::exists(sweep / kAdoptedFolder); }

void complete_adoption(const Path& sweep) {
  if (!is_half_adopted(sweep)) return;
  const Path adopted = sweep / kAdoptedFolder;
  if (is_sweep_folder(adopted)) std::filesystem::rename(adopted / kSweepFile, sweep / kSweepFile);
  std::filesystem::remove(adopted / kClaimFile);
  move_into_place(adopted, sweep);
  // What is left is a user's files, under names that were taken.
  if (is_half_adopted(sweep)) std::filesystem::rename(adopted, next_replacement_folder(sweep));
}

}  // namespace convoy
