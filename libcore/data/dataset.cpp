#include "data/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/console.h"
#include "base/io/file_kind.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/format/schema_merge.h"
#include "data/format/shard_replacement.h"

namespace convoy {
namespace {

Error no_shards_error(const Path& folder) {
  std::vector<std::string> splits;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory() && !shards_in(entry.path()).empty()) splits.push_back(entry.path().string());
  }
  if (splits.empty()) return wrong_folder(folder, "shards", "turn your files into a data set with `convoy shard`");
  std::ranges::sort(splits);
  return Error(fmt::format("{} holds no shards", folder.string()),
               "name one of the data sets inside it: " + list_text(splits));
}

/// The shards that one command wrote for one split.
struct ShardSet {
  ShardIdentity identity;
  std::map<int64_t, ShardReader> by_index;
  bool from_folder = false;
};

void add_to_sets(std::vector<ShardSet>& sets, ShardReader reader, bool from_folder) {
  const ShardIdentity identity = reader.trailer().identity;
  auto set = std::ranges::find_if(sets, [&](const ShardSet& other) {
    return other.identity.origin == identity.origin && other.identity.split == identity.split;
  });
  if (set == sets.end()) set = sets.insert(set, {identity});
  set->from_folder |= from_folder;
  if (const auto twin = set->by_index.find(identity.index); twin != set->by_index.end()) {
    throw Error(fmt::format("{} and {} are the same shard", twin->second.name(), reader.name()),
                "give each shard once");
  }
  set->by_index.emplace(identity.index, std::move(reader));
}

void check_complete(const ShardSet& set) {
  if (std::ssize(set.by_index) >= set.identity.count) return;
  int64_t missing = 1;
  while (set.by_index.contains(missing)) ++missing;
  const std::string message =
      fmt::format("shard {} of {} is missing beside {} ({} missing in all)", missing, set.identity.count,
                  set.by_index.begin()->second.name(), set.identity.count - std::ssize(set.by_index));
  if (set.from_folder) throw Error(message, "restore it, or name the shard files themselves to use only those");
  warn(message);
}

}  // namespace

Dataset::Dataset(const std::vector<Path>& paths, std::vector<std::optional<File>> copies) {
  ensure(!paths.empty(), "a data set has a path");
  std::vector<ShardSet> sets;
  std::vector<std::string> names;
  copies.resize(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    const Path& path = paths[i];
    names.push_back(input_name(path));
    if (copies[i] || is_stream(path)) {
      add_to_sets(sets, ShardReader(copies[i] ? std::move(*copies[i]) : File::open_seekable(path)), false);
    } else if (std::filesystem::is_directory(path)) {
      refuse_half_replaced(path);
      const std::vector<Path> files = shards_in(path);
      if (files.empty()) throw no_shards_error(path);
      for (const Path& file : files) add_to_sets(sets, ShardReader(file), true);
    } else {
      add_to_sets(sets, ShardReader(path), false);
    }
  }
  name_ = list_text(names);
  for (ShardSet& set : sets) {
    check_complete(set);
    for (auto& [index, reader] : set.by_index) shards_.push_back({std::move(reader)});
  }
  join_schemas();
  index_blocks();
  if (samples_ == 0) throw Error(fmt::format("{} holds no samples", name_));
}

void Dataset::join_schemas() {
  std::vector<const ShardReader*> readers;
  for (const Member& shard : shards_) readers.push_back(&shard.reader);
  schema_ = merge_schemas(readers);
  std::map<uint64_t, int64_t> first_source_of_origin;
  int64_t rows = 0;
  for (Member& shard : shards_) {
    const auto [origin, is_new] = first_source_of_origin.emplace(shard.reader.trailer().identity.origin, rows);
    shard.renumbering = renumbering_for(shard.reader.schema(), schema_);
    shard.renumbering.first_source = origin->second;
    if (!is_new) continue;
    for (const Source& source : shard.reader.schema().sources) {
      schema_.sources.push_back(source);
      rows += source.rows;
    }
  }
}

void Dataset::index_blocks() {
  statistics_ = Statistics::empty(schema_);
  for (Member& shard : shards_) {
    const ShardTrailer& trailer = shard.reader.trailer();
    shard.first_block = std::ssize(blocks_);
    blocks_.insert(blocks_.end(), trailer.blocks.begin(), trailer.blocks.end());
    for (const BlockEntry& block : trailer.blocks) samples_ += block.samples;
    file_bytes_ += shard.reader.file_bytes();
    fingerprint_ = hash_bytes(bytes_of_value(trailer.content_hash), fingerprint_);
    statistics_.merge(renumber(trailer.statistics, shard.renumbering, schema_));
  }
  stored_samples_ = samples_;
  for (size_t i = 0; i < schema_.inputs.size(); ++i) {
    if (schema_.inputs[i].kind == InputKind::Image) statistics_.inputs[i].moments.resize(schema_.inputs[i].channels());
  }
  if (schema_.input().is_text()) schema_.input().shape = {statistics_.inputs[0].text.longest};
}

int64_t Dataset::mean_tokens() const { return ceil_div(statistics_.inputs[0].text.tokens, stored_samples_); }

std::vector<Extent> Dataset::extents() const {
  std::vector<Extent> all;
  for (const Member& shard : shards_) {
    const ShardTrailer& trailer = shard.reader.trailer();
    const InputForm& form = shard.reader.schema().input();
    if (form.has_mixed_sizes() && trailer.extents.empty() && !trailer.blocks.empty()) {
      throw Error(fmt::format("{} does not list the sizes of its samples, which patches need", shard.reader.name()),
                  "shard its files again, with masks or without labels");
    }
    if (form.has_mixed_sizes()) {
      all.insert(all.end(), trailer.extents.begin(), trailer.extents.end());
      continue;
    }
    for (const BlockEntry& block : trailer.blocks) all.insert(all.end(), block.samples, extent_of(form.shape));
  }
  return all;
}

Dataset Dataset::in_patches(const PatchGrid& grid) const {
  Dataset cut = *this;
  cut.patch_grid_ = grid;
  cut.samples_ = 0;
  const std::vector<Extent> all = extents();
  auto extent = all.begin();
  for (BlockEntry& block : cut.blocks_) {
    std::vector<int64_t>& ends = cut.patch_ends_.emplace_back(std::exchange(block.samples, 0));
    for (int64_t& end : ends) end = block.samples += grid.count(*extent++);
    if (block.samples > INT32_MAX)
      throw Error(fmt::format("a sample of {} makes over 2^31 patches", name_), "use a larger --patch");
    cut.samples_ += block.samples;
  }
  return cut;
}

Dataset::StoredPlace Dataset::locate(int64_t block, int64_t index) const {
  if (!patch_grid_) return {index, 0};
  const std::vector<int64_t>& ends = patch_ends_[block];
  const int64_t sample = std::ranges::upper_bound(ends, index) - ends.begin();
  return {sample, index - (sample == 0 ? 0 : ends[sample - 1])};
}

const Dataset::Member& Dataset::shard_of(int64_t block) const {
  return *std::prev(std::ranges::upper_bound(shards_, block, std::less(), &Member::first_block));
}

void Dataset::prefetch_block(int64_t index) const {
  const Member& shard = shard_of(index);
  shard.reader.prefetch_block(index - shard.first_block);
}

Block Dataset::read_block(int64_t index) const {
  const Member& shard = shard_of(index);
  Block block = shard.reader.read_block(index - shard.first_block);
  *bytes_decoded_ += blocks_[index].body_bytes;
  const Schema& own = shard.reader.schema();
  block.renumber(shard.renumbering, own);
  if (own.target_dtype == schema_.target_dtype &&
      std::ranges::equal(own.inputs, schema_.inputs, {}, &InputForm::dtype, &InputForm::dtype))
    return block;
  return block.widened(own, schema_);
}

const InputForm& DatasetInput::form() const { return dataset.schema().inputs[index]; }
const InputStatistics& DatasetInput::statistics() const { return dataset.statistics().inputs[index]; }
int64_t DatasetInput::samples() const { return dataset.stored_samples(); }

std::string DatasetInput::name() const {
  if (dataset.schema().inputs.size() == 1) return dataset.name();
  return fmt::format("the input {} of {}", in_quotes(form().name), dataset.name());
}

}  // namespace convoy
