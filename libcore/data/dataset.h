#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/format/shard_reader.h"
#include "data/patches.h"

namespace convoy {

class Dataset;

/// One of a data set's inputs.
struct DatasetInput {
  const Dataset& dataset;
  size_t index;

  const InputForm& form() const;
  const InputStatistics& statistics() const;
  int64_t samples() const;
  /// The name in messages: the data set's, with the input's if there are several.
  std::string name() const;
};

/// Any number of shards, seen as one list of blocks with one schema. Classes and categories are matched by name.
class Dataset {
 public:
  /// Each path is a folder of shards, a shard, or "-". Throws Error if a folder lacks one of its shards, if a shard is
  /// given twice, or if schemas differ.
  /// `copies[i]`, where it is set, is read in place of `paths[i]`: a pipe that has been drained already.
  explicit Dataset(const std::vector<Path>& paths, std::vector<std::optional<File>> copies = {});

  /// The data set's name in messages: a list of its paths.
  const std::string& name() const { return name_; }
  const Schema& schema() const { return schema_; }
  const Statistics& statistics() const { return statistics_; }
  DatasetInput input(size_t index = 0) const { return {*this, index}; }
  int64_t samples() const { return samples_; }
  int64_t stored_samples() const { return stored_samples_; }
  int64_t shard_count() const { return std::ssize(shards_); }
  int64_t file_bytes() const { return file_bytes_; }
  const std::vector<BlockEntry>& blocks() const { return blocks_; }

  /// The mean tokens of a sample, rounded up. 0 unless the data is text.
  int64_t mean_tokens() const;

  /// The extent of each stored sample's first input. Throws Error if they are mixed and a shard does not list them.
  std::vector<Extent> extents() const;

  /// The same shards, in which samples() and blocks() count the patches of each stored sample's first input.
  Dataset in_patches(const PatchGrid& grid) const;
  const std::optional<PatchGrid>& patch_grid() const { return patch_grid_; }

  struct StoredPlace {
    int64_t sample = 0;  ///< an index into the Block
    int64_t patch = 0;
  };
  /// Where the sample that blocks() counts as number `index` of `block` is stored.
  StoredPlace locate(int64_t block, int64_t index) const;

  /// A hash of the shards' contents. Copies of the same shards have the same fingerprint, whatever their paths.
  uint64_t fingerprint() const { return fingerprint_; }

  /// Reads and checks a block, and converts it to the numbering and types of schema(). Thread-safe.
  Block read_block(int64_t index) const;

  /// The decompressed size of all the blocks that read_block() has read so far. Thread-safe.
  int64_t bytes_decoded() const { return *bytes_decoded_; }

  /// Prefetches a block into the page cache, without waiting. Thread-safe, and never fails.
  void prefetch_block(int64_t index) const;

 private:
  struct Member {
    ShardReader reader;
    int64_t first_block = 0;
    Renumbering renumbering;
  };

  const Member& shard_of(int64_t block) const;
  void join_schemas();
  void index_blocks();

  std::string name_;
  std::vector<Member> shards_;
  Schema schema_;
  Statistics statistics_;
  std::vector<BlockEntry> blocks_;
  int64_t samples_ = 0;
  int64_t stored_samples_ = 0;
  std::optional<PatchGrid> patch_grid_;
  std::vector<std::vector<int64_t>> patch_ends_;  // by block: the patches up to the end of each stored sample
  int64_t file_bytes_ = 0;
  uint64_t fingerprint_ = 0;
  // Behind a pointer, so that a Dataset can be moved.
  std::shared_ptr<std::atomic<int64_t>> bytes_decoded_ = std::make_shared<std::atomic<int64_t>>(0);
};

}  // namespace convoy
