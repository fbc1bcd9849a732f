#include "data/format/shard_format.h"

#include <zstd.h>

#include <algorithm>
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

/// Every epoch pays to decompress, so a small saving is not taken.
bool is_worth_compressing(size_t packed, size_t plain) { return packed < plain - plain / 8; }

/// Estimates from a few pieces of a large block whether compressing it will pay. Measured floats seldom shrink enough,
/// and compressing whole blocks to find out takes a quarter of the time of sharding. The estimate assumes that the
/// fixed columns compress to nothing.
bool may_compress(ByteView body, int64_t samples) {
  constexpr size_t kPieces = 8;
  constexpr size_t kPieceBytes = 2048;
  const ByteView rest = body.subspan(std::min<size_t>(body.size(), samples * (kSampleOverheadBytes + 4)));
  if (rest.size() < 8 * kPieces * kPieceBytes) return true;
  Bytes probe;
  for (size_t i = 0; i < kPieces; ++i) append(probe, rest.subspan(i * (rest.size() / kPieces), kPieceBytes));
  Bytes packed(ZSTD_compressBound(probe.size()));
  const size_t size =
      ZSTD_compressCCtx(zstd_compressor(), packed.data(), packed.size(), probe.data(), probe.size(), kZstdLevel);
  return ZSTD_isError(size) != 0 || is_worth_compressing(rest.size() * size / probe.size(), body.size());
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
  Bytes payload(kBlockPrefixBytes);
  size_t packed = body.size();
  if (may_compress(body, samples)) {
    payload.resize(kBlockPrefixBytes + ZSTD_compressBound(body.size()));
    packed = ZSTD_compressCCtx(zstd_compressor(), payload.data() + kBlockPrefixBytes,
                               payload.size() - kBlockPrefixBytes, body.data(), body.size(), kZstdLevel);
  }
  const bool pays = ZSTD_isError(packed) == 0 && is_worth_compressing(packed, body.size());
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
