#pragma once

#include <memory>

#include "base/text.h"
#include "ingest/io/input_stream.h"

namespace convoy {

/// Log2 of the largest window that a decoder may use. `xz -9` needs 64 MiB, and `zstd --ultra -22` and `zstd --long`
/// need 128 MiB.
constexpr int kMaxDecoderWindowLog = 28;

/// Compressed data may expand to `free_bytes` plus `ratio` times its size. Arrays that are mostly zeros shrink a
/// thousandfold, so the ratio is high.
struct ExpansionLimit {
  int64_t free_bytes = int64_t{4} << 30;
  int64_t ratio = 5000;

  bool allows(double bytes, int64_t stored) const { return bytes <= static_cast<double>(free_bytes + ratio * stored); }
  std::string text() const { return bytes_text(free_bytes) + " plus " + count_text(ratio) + " times"; }
};

/// If `stream` holds gzip, zstd, xz or bzip2 data, moves from it and returns a source of the decompressed bytes.
/// Otherwise returns null and consumes nothing. The source reads concatenated streams and verifies their checksums.
std::unique_ptr<ByteSource> decompress_if_compressed(InputStream& stream, ExpansionLimit limit = {});

}  // namespace convoy
