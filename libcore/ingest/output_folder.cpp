#include "ingest/output_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/console.h"
#include "base/error.h"
#include "base/output_file.h"
#include "data/shard_reader.h"

namespace convoy {
namespace {

std::optional<ShardIdentity> identity_of(const Path& shard) {
  try {
    return ShardReader(shard).trailer().identity;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// A shard is ours if it starts like one, or if it is too damaged for that and has one of our names.
bool is_our_shard(const Path& path) {
  return std::filesystem::is_regular_file(path) &&
         (path.filename().native().starts_with("part-") || starts_like_shard(File::open(path)));
}

void remove_leftover_shards(const Path& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::optional<std::string> target = target_of_leftover(entry.path().filename().string());
    if (target && target->ends_with(kShardExtension)) std::filesystem::remove(entry.path());
  }
}

}  // namespace

OutputFolder::OutputFolder(Path folder, const std::vector<Split>& splits, bool force) : folder_(std::move(folder)) {
  if (convoy::is_stream(folder_)) {
    check_output(folder_, force);
    return;
  }
  folders_.make(folder_);
  lock_.emplace(folder_);
  for (const Split& split : splits) {
    folders_.make(folder_of(split));
    remove_leftover_shards(folder_of(split));
  }
  find_earlier(splits);
  if (!earlier_.empty() && !force) {
    throw Error(fmt::format("{} already holds a data set", earlier_[0].parent_path().string()),
                "pass --force to replace it, or choose another folder");
  }
}

/// Besides the shards in our way, that means the other splits of the command that wrote them: a stale test set
/// would overlap the new training set.
void OutputFolder::find_earlier(const std::vector<Split>& splits) {
  std::set<Path> ours{folder_};
  for (const Split& split : splits) ours.insert(folder_of(split));
  std::set<uint64_t> origins;
  for (const Path& folder : ours) {
    for (const Path& shard : shards_in(folder)) {
      if (!is_our_shard(shard)) continue;
      earlier_.push_back(shard);
      if (const auto identity = identity_of(shard)) origins.insert(identity->origin);
    }
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (!entry.is_directory() || ours.contains(entry.path()) || access(entry.path().c_str(), R_OK) != 0) continue;
    for (const Path& shard : shards_in(entry.path())) {
      const auto identity = identity_of(shard);
      if (!identity || entry.path().filename() != identity->split) continue;
      if (!origins.contains(identity->origin)) {
        warn(fmt::format("{} is a split from an earlier command; it stays, and may share samples with the new data",
                         entry.path().string()));
        break;
      }
      earlier_.push_back(shard);
    }
  }
}

Path OutputFolder::shard_path(const Split& split, int64_t index, int64_t count) const {
  if (is_stream()) return folder_;
  return folder_of(split) / fmt::format("part-{:04}-of-{:04}{}", index, count, kShardExtension);
}

void OutputFolder::remove_earlier(const std::vector<Path>& written) const {
  for (const Path& shard : earlier_) {
    if (std::ranges::find(written, shard) != written.end()) continue;
    std::filesystem::remove(shard);
    std::error_code not_empty;
    if (!std::filesystem::is_symlink(shard.parent_path())) std::filesystem::remove(shard.parent_path(), not_empty);
  }
}

}  // namespace convoy
