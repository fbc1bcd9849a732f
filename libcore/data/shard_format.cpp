#include "data/shard_format.h"

#include <zstd.h>

#include <memory>

#include "base/error.h"
#include "base/hash.h"

namespace convoy {
namespace {

enum class Compression : uint32_t { None = 0, Zstd = 1 };

constexpr size_t kBlockPrefixBytes = 16;  // samples, compression, body size
constexpr int kZstdLevel = 1;

ZSTD_CCtx* zstd_compressor() {
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  return context.get();
}

}  // namespace

Bytes encode_frame(std::string_view tag, ByteView payload) {
  Bytes frame;
  frame.reserve(payload.size() + kFrameOverheadBytes);
  append(frame, bytes_of(tag));
  append_value<uint64_t>(frame, payload.size());
  append(frame, payload);
  append_value(frame, hash_bytes(frame));
  return frame;
}

ByteView decode_frame(std::string_view tag, ByteView frame) {
  if (std::ssize(frame) < kFrameOverheadBytes || !text_of(frame).starts_with(tag) ||
      load<uint64_t>(frame.data() + tag.size()) != frame.size() - kFrameOverheadBytes) {
    throw Error("its tag or length is wrong");
  }
  if (hash_bytes(frame.first(frame.size() - 8)) != load<uint64_t>(frame.last(8).data())) {
    throw Error("its checksum is wrong");
  }
  return frame.subspan(kFramePrefixBytes, frame.size() - kFrameOverheadBytes);
}

uint64_t chain_frame(uint64_t content_hash, ByteView frame) { return hash_bytes(frame.last(8), content_hash); }

Bytes encode_block(ByteView body, int64_t samples) {
  Bytes payload(kBlockPrefixBytes + ZSTD_compressBound(body.size()));
  const size_t packed = ZSTD_compressCCtx(zstd_compressor(), payload.data() + kBlockPrefixBytes,
                                          payload.size() - kBlockPrefixBytes, body.data(), body.size(), kZstdLevel);
  // Every epoch pays to decompress, so a small saving is not taken.
  const bool pays = ZSTD_isError(packed) == 0 && packed < body.size() - body.size() / 8;
  store(payload.data(), static_cast<uint32_t>(samples));
  store(payload.data() + 4, pays ? Compression::Zstd : Compression::None);
  store<uint64_t>(payload.data() + 8, body.size());
  payload.resize(kBlockPrefixBytes + (pays ? packed : 0));
  if (!pays) append(payload, body);
  return payload;
}

Bytes decode_block(ByteView payload, const BlockEntry& entry) {
  if (payload.size() < kBlockPrefixBytes || load<uint32_t>(payload.data()) != entry.samples ||
      load<int64_t>(payload.data() + 8) != entry.body_bytes) {
    throw Error("its size is not the one in the index");
  }
  const auto compression = load<Compression>(payload.data() + 4);
  const ByteView stored = payload.subspan(kBlockPrefixBytes);
  const auto body_bytes = static_cast<size_t>(entry.body_bytes);
  if (compression == Compression::None && stored.size() == body_bytes) return {stored.begin(), stored.end()};
  if (compression == Compression::Zstd && ZSTD_getFrameContentSize(stored.data(), stored.size()) == body_bytes) {
    Bytes body(body_bytes);
    if (ZSTD_decompress(body.data(), body.size(), stored.data(), stored.size()) == body_bytes) return body;
  }
  throw Error("it cannot be decompressed");
}

}  // namespace convoy
