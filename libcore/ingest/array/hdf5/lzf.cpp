#include "ingest/array/hdf5/lzf.h"

#include <algorithm>

namespace convoy {

// Each item starts with a byte whose top three bits are a length. A length of 0 announces up to 32 literal bytes. Any
// other repeats earlier output, and 7 is continued in the next byte.
std::optional<Bytes> unpack_lzf(ByteView packed, size_t most_bytes) {
  Bytes plain;
  size_t filled = 0;
  for (size_t at = 0; at < packed.size();) {
    const auto take = [&] { return std::to_integer<size_t>(packed[at++]); };
    const size_t control = take();
    const size_t code = control >> 5;
    if (packed.size() - at < (code == 0 ? control + 1 : (code == 7 ? 2 : 1))) return std::nullopt;
    const size_t length = code == 0 ? control + 1 : code + 2 + (code == 7 ? take() : 0);
    if (filled + length > most_bytes) return std::nullopt;
    if (filled + length > plain.size()) plain.resize(2 * (filled + length));
    std::byte* end = plain.data() + filled;
    if (code == 0) {
      std::copy_n(&packed[at], length, end);
      at += length;
    } else {
      const size_t distance = ((control & 31) << 8 | take()) + 1;
      if (distance > filled) return std::nullopt;
      const std::byte* earlier = end - distance;
      for (size_t i = 0; i < length; ++i) end[i] = earlier[i];  // the two may overlap
    }
    filled += length;
  }
  plain.resize(filled);
  return plain;
}

}  // namespace convoy
