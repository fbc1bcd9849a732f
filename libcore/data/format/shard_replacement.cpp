#include "data/format/shard_replacement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/unfinished.h"
#include "data/format/shard_format.h"

namespace convoy {
namespace {

// While this file exists, the backups are the data set. Its removal makes the new shards count.
constexpr const char* kReplacingMark = ".convoy-replacing";
constexpr std::string_view kBackupPrefix = ".replaced.";

Path backup_of(const Path& shard) {
  return shard.parent_path() / fmt::format("{}{}", kBackupPrefix, shard.filename().string());
}

Path shard_of_backup(const Path& backup) {
  return backup.parent_path() / backup.filename().string().substr(kBackupPrefix.size());
}

bool is_marked(const Path& folder) {
  std::error_code unreadable;
  return std::filesystem::exists(folder / kReplacingMark, unreadable);
}

std::vector<Path> backups_in(const Path& folder) {
  std::vector<Path> backups;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().native().starts_with(kBackupPrefix) && entry.path().extension() == kShardExtension)
      backups.push_back(entry.path());
  }
  return backups;
}

/// A subfolder with its own mark is the output of another command.
std::vector<Path> backups_of_all_splits(const Path& folder) {
  std::vector<Path> backups = backups_in(folder);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!is_marked(entry.path())) std::ranges::copy(backups_in(entry.path()), std::back_inserter(backups));
  }
  return backups;
}

void move_shard(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw system_error("rename", from);
}

void restore_backups(const Path& folder) {
  const std::vector<Path> backups = backups_of_all_splits(folder);
  for (const Path& backup : backups) std::filesystem::remove(shard_of_backup(backup));
  for (const Path& backup : backups) {
    if (std::filesystem::is_empty(backup)) {
      std::filesystem::remove(backup);
    } else {
      move_shard(backup, shard_of_backup(backup));
    }
  }
  std::filesystem::remove(folder / kReplacingMark);
}

void delete_backups(const Path& folder) {
  for (const Path& backup : backups_of_all_splits(folder)) {
    std::filesystem::remove(backup);
    const Path split = backup.parent_path();
    std::error_code not_empty;
    if (!std::filesystem::is_symlink(split)) std::filesystem::remove(split, not_empty);
  }
}

}  // namespace

void replace_shards(const Path& folder, const std::vector<Path>& earlier, const std::vector<Path>& written,
                    FunctionRef<void()> commit) {
  const DeferSignals whole_or_nothing;
  File::open_to_append(folder / kReplacingMark).sync_and_close();
  try {
    for (const Path& shard : earlier) move_shard(shard, backup_of(shard));
    // An empty backup says that no shard had this name before.
    for (const Path& shard : written) {
      if (!std::filesystem::exists(backup_of(shard))) File::open_to_append(backup_of(shard));
    }
    commit();
    std::filesystem::remove(folder / kReplacingMark);
  } catch (...) {
    restore_backups(folder);
    throw;
  }
  delete_backups(folder);
}

void recover_shards(const Path& folder) {
  if (!is_marked(folder)) {
    refuse_half_replaced(folder);  // as a split of its parent, which is the folder to recover
    return delete_backups(folder);
  }
  restore_backups(folder);
  note(fmt::format("an earlier command was killed while it replaced {}; its changes are undone", folder.string()));
}

void refuse_half_replaced(const Path& folder) {
  if ((!is_marked(folder) && !is_marked(folder / "..")) || backups_in(folder).empty()) return;
  throw Error(fmt::format("`convoy shard` has not finished replacing {}", folder.string()),
              "if it was killed, run the same command again; the earlier shards are kept until it succeeds");
}

}  // namespace convoy
