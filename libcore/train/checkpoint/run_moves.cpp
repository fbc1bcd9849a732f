#include "train/checkpoint/run_moves.h"

#include <fmt/format.h>

#include "base/io/folder_lock.h"
#include "base/io/output_file.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

void move_run_files(const Path& from, const Path& to) {
  for (const Path& file : run_files_in(from)) std::filesystem::rename(file, to / file.filename());
}

/// Moves the run to the first of the numbered subfolders that does not exist.
Path move_run_to(const Path& folder, Path (*subfolder)(const Path&, int64_t), int64_t number = 1) {
  while (std::filesystem::exists(subfolder(folder, number))) ++number;
  std::filesystem::create_directory(folder / kMovingFolder);
  move_run_files(folder, folder / kMovingFolder);
  sync_folder(folder / kMovingFolder);
  std::filesystem::rename(folder / kMovingFolder, subfolder(folder, number));
  sync_folder(folder);
  return subfolder(folder, number);
}

void empty_moving_folder(const Path& folder) {
  move_run_files(folder / kMovingFolder, folder);
  sync_folder(folder);
  std::filesystem::remove(folder / kMovingFolder);
}

void move_last_replaced_run_back(const Path& folder) {
  std::filesystem::rename(replaced_runs_in(folder).back(), folder / kMovingFolder);
  empty_moving_folder(folder);
}

Path failed_run_folder(const Path& run, int64_t number) { return run / fmt::format("failed-run-{}", number); }

}  // namespace

Path set_replaced_run_aside(const Path& folder) {
  return move_run_to(folder, replaced_run_folder, std::ssize(replaced_runs_in(folder)) + 1);
}

std::optional<Path> restore_replaced_run(const Path& folder) {
  const DeferSignals whole_or_nothing;
  std::optional<Path> failed;
  if (saved_steps(folder) > 0) failed = move_run_to(folder, failed_run_folder);
  for (const Path& file : run_files_in(folder)) std::filesystem::remove(file);
  move_last_replaced_run_back(folder);
  return failed;
}

void remove_replaced_runs(const Path& folder) {
  for (const Path& run : replaced_runs_in(folder)) {
    for (const Path& file : run_files_in(run)) std::filesystem::remove(file);
    std::error_code has_users_files;
    std::filesystem::remove(run, has_users_files);
  }
}

void undo_interrupted_move(const Path& folder) {
  const auto is_moving = [&] { return std::filesystem::exists(folder / kMovingFolder); };
  const auto lacks_successor = [&] { return !replaced_runs_in(folder).empty() && run_files_in(folder).empty(); };
  if (!std::filesystem::is_directory(folder) || !(is_moving() || lacks_successor())) return;
  const FolderLock lock(folder);
  if (is_moving()) empty_moving_folder(folder);
  if (lacks_successor()) move_last_replaced_run_back(folder);
}

}  // namespace convoy
