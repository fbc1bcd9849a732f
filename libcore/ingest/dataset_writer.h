#pragma once

#include <deque>
#include <vector>

#include "base/team.h"
#include "data/shard_writer.h"

namespace convoy {

struct ShardTarget {
  Path path;
  ShardIdentity identity;
};

/// Writes several shards at once, packing their blocks on all cores. The bytes do not depend on the number of cores.
class DatasetWriter {
 public:
  /// `schema` must outlive the writer.
  DatasetWriter(const Schema& schema, const std::vector<ShardTarget>& targets, int threads);

  void add(size_t shard, const Sample& sample);

  /// Brings all the shards to the disk, and returns their sizes.
  std::vector<int64_t> finish();

  /// After finish(): makes them appear.
  void commit();

 private:
  struct ClosedBlock {
    size_t shard;
    BlockBuilder builder;
  };

  void close_block(size_t shard);
  void write_closed();

  const Schema& schema_;
  int64_t block_bytes_;
  Team team_;
  std::deque<ShardWriter> writers_;
  std::vector<BlockBuilder> open_;
  std::vector<ClosedBlock> closed_;
  int64_t closed_bytes_ = 0;
};

}  // namespace convoy
