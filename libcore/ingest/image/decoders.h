#pragma once

#include <string_view>

#include "data/image/image.h"

// The formats that a shard does not hold. The decoders behave as those of data/image/codecs.h do, and keep alpha.

namespace convoy {

inline bool starts_like_tiff(std::string_view start) {
  using namespace std::string_view_literals;
  const std::string_view mark = start.substr(0, 4);
  return mark == "II*\0"sv || mark == "MM\0*"sv || mark == "II+\0"sv || mark == "MM\0+"sv;
}

/// A picture, or else bands: those of all the pages, in their order.
Image decode_tiff(ByteView file);

bool starts_like_bmp(std::string_view start);
Image decode_bmp(ByteView file);

}  // namespace convoy
