// The IDX format of MNIST and its relatives.

#include <fmt/format.h>

#include "base/error.h"
#include "ingest/array/array_header.h"

namespace convoy {
namespace {

std::optional<DType> idx_dtype(char code) {
  switch (code) {
    case 0x08: return DType::U8;
    case 0x09: return DType::I8;
    case 0x0b: return DType::I16;
    case 0x0c: return DType::I32;
    case 0x0d: return DType::F32;
    case 0x0e: return DType::F64;
    default: return std::nullopt;
  }
}

}  // namespace

bool starts_like_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && idx_dtype(start[2]) && start[3] > 0;
}

std::optional<ArrayHeader> read_idx_header(InputStream& stream) {
  const std::string_view magic = stream.peek(4);
  if (!starts_like_idx(magic)) return std::nullopt;
  const DType dtype = idx_dtype(magic[2]).value();
  const int64_t dimensions = static_cast<unsigned char>(magic[3]);
  Bytes bytes;
  if (!stream.read_exactly(bytes, 4 + 4 * dimensions)) {
    throw Error(fmt::format("{} is cut short inside its IDX header", stream.name()), "download or copy it again");
  }
  ArrayHeader header{{.dtype = dtype, .big_endian = true}};
  for (int64_t i = 1; i <= dimensions; ++i) header.shape.push_back(__builtin_bswap32(load<uint32_t>(&bytes[4 * i])));
  return header;
}

}  // namespace convoy
