#pragma once

#include <string_view>

#include "data/image/image.h"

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

}  // namespace convoy
