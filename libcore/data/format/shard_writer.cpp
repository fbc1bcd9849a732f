#include "data/format/shard_writer.h"

namespace convoy {

PackedBlock pack_block(const BlockBuilder& builder, const Schema& schema, const TileSpool* spool) {
  PackedBlock packed{.entry = {.samples = builder.samples(), .body_bytes = builder.body_bytes()}, .spool = spool};
  std::vector<int64_t> tile_entries;
  {
    const Block block(builder.body(), builder.samples(), schema, {std::shared_ptr<void>(), spool});
    packed.statistics = Statistics::of(block, schema);
    for (int64_t i = 0; i < block.size() && records_extents(schema); ++i)
      packed.extents.push_back(extent_of(schema.input(), block[i].inputs[0]));
    tile_entries = block.tile_entries(schema);
  }
  Bytes body = builder.body();
  // In a shard, a tile's offset counts from the block's first tile.
  for (const int64_t at : tile_entries) {
    TileEntry entry = packed.tiles.emplace_back(load<TileEntry>(&body[at]));
    entry.offset = packed.entry.tile_bytes;
    packed.entry.tile_bytes += entry.frame_bytes;
    store(&body[at], entry);
  }
  packed.frame = encode_frame(kBlockTag, encode_block(body, builder.samples()));
  packed.entry.frame_bytes = std::ssize(packed.frame);
  return packed;
}

ShardWriter::ShardWriter(const Path& target, const Schema& schema, ShardIdentity identity)
    : file_(target), trailer_{.identity = std::move(identity), .statistics = Statistics::empty(schema)} {
  write(bytes_of(kShardMagic));
  write(bytes_of_value(kShardVersion));
  const Bytes header = encode_frame(kHeaderTag, encode_header(schema));
  write(header);
  trailer_.content_hash = chain_frame(0, header);
}

void ShardWriter::add(const PackedBlock& block) {
  for (const TileEntry& tile : block.tiles) write(block.spool->read_frame(tile));
  write(block.frame);
  trailer_.content_hash = chain_frame(trailer_.content_hash, block.frame);
  trailer_.blocks.push_back(block.entry);
  trailer_.statistics.merge(block.statistics);
  trailer_.extents.insert(trailer_.extents.end(), block.extents.begin(), block.extents.end());
}

int64_t ShardWriter::finish() {
  const int64_t trailer_offset = written_;
  write(encode_frame(kTrailerTag, encode_trailer(trailer_)));
  write(bytes_of_value(trailer_offset));
  write(bytes_of(kShardMagic));
  file_.finish();
  return written_;
}

void ShardWriter::write(ByteView bytes) {
  constexpr int64_t kBytesPerSync = int64_t{8} << 20;
  file_.write(bytes);
  if ((written_ + std::ssize(bytes)) / kBytesPerSync > written_ / kBytesPerSync) file_.start_sync();
  written_ += std::ssize(bytes);
}

}  // namespace convoy
