#pragma once

#include <string_view>

#include "data/image/codecs.h"

// Decoders of TIFF and BMP, which a shard does not store. They behave as those in data/image/codecs.h do, and keep
// alpha.

namespace convoy {

inline bool starts_like_tiff(std::string_view start) {
  using namespace std::string_view_literals;
  const std::string_view mark = start.substr(0, 4);
  return mark == "II*\0"sv || mark == "MM\0*"sv || mark == "II+\0"sv || mark == "MM\0+"sv;
}

/// Decodes a grey or RGB picture. Any other file becomes bands: the channels of all its pages, in order.
Image decode_tiff(ByteView file);

bool starts_like_bmp(std::string_view start);
Image decode_bmp(ByteView file);

/// Like decode_png_mask().
Image decode_bmp_mask(ByteView file, Palette& palette);

/// Item `index` of those that `bytes` holds at `bits` each, with the first in the highest bits.
inline size_t packed_index(const uint8_t* bytes, int64_t index, int64_t bits) {
  return bytes[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
}

}  // namespace convoy
