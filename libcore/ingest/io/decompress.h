#pragma once

#include <cstdint>
#include <memory>

#include "ingest/io/input_stream.h"

namespace convoy {

/// What a decoder may keep of earlier output. `xz -9` needs 64 MiB, and `zstd --ultra -22` and `zstd --long` 128 MiB.
constexpr int kMaxDecoderWindowLog = 28;

/// How far compressed data may grow. Arrays that are mostly zeros shrink a thousandfold, so the ratio is high.
struct ExpansionLimit {
  int64_t free_bytes = int64_t{4} << 30;
  int64_t ratio = 5000;  ///< bytes more for each compressed byte
};

/// If `stream` starts as gzip, zstd, xz or bzip2 data does, takes it over and returns a source of the plain bytes.
/// Otherwise returns null and reads nothing. The source takes several streams in a row and verifies their checksums.
std::unique_ptr<ByteSource> decompress_if_compressed(InputStream& stream, ExpansionLimit limit = {});

}  // namespace convoy
