#include "ingest/output/dataset_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "data/format/shard_reader.h"
#include "data/format/shard_replacement.h"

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

/// The shards in the subfolders of `parent` that were written as the split of that name, with their origins.
std::map<Path, uint64_t> shards_of_splits(const Path& parent) {
  std::map<Path, uint64_t> origins;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable)) {
    if (!entry.is_directory(unreadable) || access(entry.path().c_str(), R_OK) != 0) continue;
    for (const Path& shard : shards_in(entry.path())) {
      const auto identity = identity_of(shard);
      if (identity && entry.path().filename() == identity->split) origins[shard] = identity->origin;
    }
  }
  return origins;
}

/// Throws Error if `folder` is one split among others, since its new samples could overlap the splits that stay.
void refuse_to_replace_one_split(const Path& folder, uint64_t origin) {
  // The folder may be a link to a split, or a split that is a link.
  for (const Path& parent : {(folder / "..").lexically_normal(), std::filesystem::canonical(folder).parent_path()}) {
    for (const auto& [shard, other_origin] : shards_of_splits(parent)) {
      if (other_origin != origin || std::filesystem::equivalent(shard.parent_path(), folder)) continue;
      throw Error(
          fmt::format("{} and {} are splits of one data set, which change only together", folder.string(),
                      shard.parent_path().string()),
          fmt::format("give -o {} with --split to replace them all, or choose another folder", parent.string()));
    }
  }
}

}  // namespace

DatasetFolder::DatasetFolder(Path folder, const std::vector<Split>& splits, bool force, const std::vector<Path>& inputs)
    : folder_(std::move(folder)) {
  if (convoy::is_stream(folder_)) {
    refuse_to_replace_inputs({folder_}, inputs);
    check_output(folder_, force);
    return;
  }
  folders_.make(folder_);
  lock_.emplace(folder_);
  recover_shards(folder_);
  for (const Split& split : splits) {
    folders_.make(folder_of(split));
    remove_leftover_shards(folder_of(split));
  }
  find_earlier(splits);
  refuse_to_replace_inputs(earlier_, inputs);
  if (!earlier_.empty() && !force) {
    throw Error(fmt::format("{} already holds a data set", earlier_[0].parent_path().string()),
                "pass --force to replace it, or choose another folder");
  }
}

/// Finds the shards to replace: those in the output folders, and the other splits of the command that wrote them. A
/// stale test set would overlap the new training set.
void DatasetFolder::find_earlier(const std::vector<Split>& splits) {
  std::set<Path> ours{folder_};
  for (const Split& split : splits) ours.insert(folder_of(split));
  std::set<uint64_t> origins;
  for (const Path& folder : ours) {
    for (const Path& shard : shards_in(folder)) {
      if (!is_our_shard(shard)) continue;
      if (std::filesystem::is_symlink(shard)) {
        throw Error(fmt::format("{} is a link to a shard of another data set", shard.string()),
                    "remove the link, or choose another folder");
      }
      earlier_.push_back(shard);
      const auto identity = identity_of(shard);
      if (!identity || !origins.insert(identity->origin).second) continue;
      if (folder == folder_ && !identity->split.empty()) refuse_to_replace_one_split(folder, identity->origin);
    }
  }
  for (const auto& [shard, origin] : shards_of_splits(folder_)) {
    if (ours.contains(shard.parent_path())) continue;
    if (!origins.contains(origin)) {
      throw Error(fmt::format("{} is a split from another command, and could share samples with the new data",
                              shard.parent_path().string()),
                  "choose another folder with -o, or move that split away");
    }
    earlier_.push_back(shard);
  }
}

Path DatasetFolder::shard_path(const Split& split, int64_t index, int64_t count) const {
  if (is_stream()) return folder_;
  return folder_of(split) / fmt::format("part-{:04}-of-{:04}{}", index, count, kShardExtension);
}

void DatasetFolder::publish(const std::vector<Path>& written, FunctionRef<void()> commit) const {
  if (is_stream()) return commit();
  replace_shards(folder_, earlier_, written, commit);
}

}  // namespace convoy
