#pragma once

#include <string_view>

#include "data/image/image.h"

// The formats that a shard does not hold. The decoders behave as those of data/image/codecs.h do.

namespace convoy {

bool starts_like_tiff(std::string_view start);

/// The first page.
Image decode_tiff(ByteView file);

bool starts_like_bmp(std::string_view start);
Image decode_bmp(ByteView file);

}  // namespace convoy
