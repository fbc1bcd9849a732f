#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace convoy {

/// Whether a file that starts so is a JPEG, PNG, WebP, TIFF or BMP. 32 bytes are enough to tell.
bool starts_like_image(std::string_view start);

struct ImageSample {
  Bytes input;           ///< an ImageSummary, then a JPEG, PNG or WebP file
  int64_t channels = 0;  ///< 1 for grey, else 3
  int64_t height = 0;    ///< of the upright image, after resizing
  int64_t width = 0;
};

/// Decodes all of an image file, and makes a shard's input of it. `resize` is the shorter side to give it, or 0.
/// The file's own bytes are kept where they can be. Thread-safe. Throws an Error that does not name the file.
ImageSample make_image_sample(ByteView file, int64_t resize);

}  // namespace convoy
