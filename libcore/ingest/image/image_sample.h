#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/shape.h"

namespace convoy {

/// Whether `start` begins a JPEG, PNG, WebP, TIFF or BMP file. 32 bytes are enough to tell.
bool starts_like_image(std::string_view start);

/// What decoding showed about an image file.
struct ImageFacts {
  bool is_picture = true;   ///< grey or RGB of 8 or 16 bits; anything else is stored as an array
  DType dtype = DType::U8;  ///< of the values
  Shape shape;              ///< upright, and after resizing
  double least = 0;         ///< `least` and `most` are the range of the values
  double most = 0;
  /// A 16-bit picture that may hold small counts, and so may not be on the same scale as an 8-bit one.
  bool is_dim = false;
  bool was_transparent = false;
  bool has_further_frames = false;
};

struct ImageSample {
  Bytes input;  ///< for a picture, an ImageSummary and then a JPEG, PNG or WebP file; otherwise the values
  ImageFacts facts;
};

/// Decodes a whole image file, and converts it to a sample's input. `resize` is the new length of the shorter side, or
/// 0. The file's own bytes are kept where possible. Thread-safe. Throws an Error that does not name the file.
ImageSample make_image_sample(ByteView file, int64_t resize);

}  // namespace convoy
