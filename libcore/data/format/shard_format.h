#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "data/format/raster.h"
#include "data/format/schema.h"
#include "data/format/statistics.h"

// The pieces of a shard and their bytes, as formats/shard.md gives them. Decoders throw Error with a reason that
// follows the name of the piece: "block 3: its checksum is wrong".

namespace convoy {

constexpr std::string_view kShardMagic = "CONVOYSH";
constexpr uint32_t kShardVersion = 2;
constexpr std::string_view kShardExtension = ".shard";

constexpr int64_t kShardPreambleBytes = 12;  ///< magic, version
constexpr int64_t kShardFooterBytes = 16;    ///< the trailer's offset, magic
constexpr int64_t kFramePrefixBytes = 12;    ///< tag, length
constexpr int64_t kFrameOverheadBytes = 20;  ///< tag, length, checksum
constexpr int64_t kMaxMessageBytes = int64_t{1} << 28;

constexpr std::string_view kHeaderTag = "HEAD";
constexpr std::string_view kBlockTag = "BLCK";
constexpr std::string_view kTileTag = "TILE";
constexpr std::string_view kTrailerTag = "TAIL";

/// Which shard of which data set this is.
struct ShardIdentity {
  int64_t index = 1;
  int64_t count = 1;
  uint64_t origin = 0;  ///< shared by all the shards that one command wrote
  std::string split;
};

/// A block's entry in its shard's index. A block is a run of samples that are read, checked and decompressed together.
struct BlockEntry {
  int64_t samples = 0;
  int64_t frame_bytes = 0;  ///< in the file
  int64_t body_bytes = 0;   ///< once decompressed
  int64_t tile_bytes = 0;   ///< of the frames of its samples' tiles, which come just before its own
};

/// The size of these blocks once they are decompressed.
inline int64_t body_bytes_of(const std::vector<BlockEntry>& blocks) {
  int64_t bytes = 0;
  for (const BlockEntry& block : blocks) bytes += block.body_bytes;
  return bytes;
}

struct ShardTrailer {
  ShardIdentity identity;
  uint64_t content_hash = 0;
  std::vector<BlockEntry> blocks;
  Statistics statistics;
  std::vector<Extent> extents;  ///< of each sample's first input, if records_extents()
};

/// Whether a shard lists its samples' extents. Cutting samples of mixed sizes into patches needs them.
inline bool records_extents(const Schema& schema) {
  return schema.input().has_mixed_sizes() && (schema.targets.per_pixel || schema.targets.kind == TargetKind::None);
}

Bytes encode_frame(std::string_view tag, ByteView payload);

/// Checks a whole frame, and returns the payload inside it.
ByteView decode_frame(std::string_view tag, ByteView frame);

/// Folds a frame's checksum into a content hash.
uint64_t chain_frame(uint64_t content_hash, ByteView frame);

Bytes encode_header(const Schema& schema);
Schema decode_header(ByteView payload, uint32_t version = kShardVersion);

Bytes encode_trailer(const ShardTrailer& trailer);
ShardTrailer decode_trailer(ByteView payload, const Schema& schema, uint32_t version = kShardVersion);

/// Encodes a block's body as a frame's payload, compressed with zstd if that saves enough.
Bytes encode_block(ByteView body, int64_t samples);
Bytes decode_block(ByteView payload, const BlockEntry& entry);

}  // namespace convoy
