#pragma once

#include <deque>
#include <future>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/format/shard_writer.h"

namespace convoy {

struct ShardTarget {
  Path path;
  ShardIdentity identity;
};

/// Writes several shards at once, packing their blocks on all threads while more samples are added. The bytes do not
/// depend on the number of threads.
class DatasetWriter {
 public:
  /// `schema` must outlive the writer.
  DatasetWriter(const Schema& schema, const TileSpool& tiles, const std::vector<ShardTarget>& targets, int threads);

  void add(size_t shard, const Sample& sample);

  /// Writes the shards to disk under temporary names, and returns their sizes.
  std::vector<int64_t> finish();

  /// Gives the shards their final names. Call it after finish().
  void commit();

 private:
  struct ClosedBlock {
    size_t shard;
    BlockBuilder builder;
  };

  void close_block(size_t shard);
  void hand_over_closed();
  void write_handed_over();

  const Schema& schema_;
  const TileSpool& tiles_;
  int64_t block_bytes_;
  ThreadPool thread_pool_;
  std::deque<ShardWriter> writers_;
  std::vector<BlockBuilder> open_;
  std::vector<ClosedBlock> closed_;
  int64_t closed_bytes_ = 0;
  std::vector<ClosedBlock> spare_;  // written already; reusing their memory saves page faults

  std::vector<ClosedBlock> handed_over_;  // `writing_` owns this, `packed_` and `writers_` while it runs
  std::vector<PackedBlock> packed_;
  std::future<void> writing_;  // declared last, so that the destructor waits for it first
};

}  // namespace convoy
