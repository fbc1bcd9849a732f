#include "data/format/shard_writer.h"

namespace convoy {

PackedBlock pack_block(const BlockBuilder& builder, const Schema& schema) {
  Bytes body = builder.body();
  PackedBlock packed{.frame = encode_frame(kBlockTag, encode_block(body, builder.samples()))};
  packed.entry = {builder.samples(), std::ssize(packed.frame), std::ssize(body)};
  packed.statistics = Statistics::of(Block(std::move(body), builder.samples(), schema), schema);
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
  write(block.frame);
  trailer_.content_hash = chain_frame(trailer_.content_hash, block.frame);
  trailer_.blocks.push_back(block.entry);
  trailer_.statistics.merge(block.statistics);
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
