#pragma once

#include "base/io/output_file.h"
#include "data/format/block.h"
#include "data/format/raster_writer.h"
#include "data/format/shard_format.h"

namespace convoy {

/// A block that is ready to be written.
struct PackedBlock {
  Bytes frame;
  BlockEntry entry;
  Statistics statistics;
  std::vector<Extent> extents;  ///< for ShardTrailer::extents
  const TileSpool* spool = nullptr;
  std::vector<TileEntry> tiles;  ///< where its tiles lie in `spool`
};

/// Compresses a block and computes its statistics. This is the costly part of writing, and any thread may call it.
/// `spool` has the tiles of the block's rasters, and must outlive the result.
PackedBlock pack_block(const BlockBuilder& builder, const Schema& schema, const TileSpool* spool = nullptr);

/// Writes one shard from start to end, never seeking, so `target` may be a pipe. Nothing appears before commit().
class ShardWriter {
 public:
  ShardWriter(const Path& target, const Schema& schema, ShardIdentity identity);

  void add(const PackedBlock& block);

  /// Writes the trailer and syncs the file. Returns the shard's size in bytes.
  int64_t finish();
  void commit() { file_.commit(); }

 private:
  void write(ByteView bytes);

  OutputFile file_;
  ShardTrailer trailer_;
  int64_t written_ = 0;
};

}  // namespace convoy
