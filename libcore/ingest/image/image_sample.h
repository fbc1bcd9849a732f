#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/shape.h"

namespace convoy {

/// Whether a file that starts so is a JPEG, PNG, WebP, TIFF or BMP. 32 bytes are enough to tell.
bool starts_like_image(std::string_view start);

/// What a file turned out to hold.
struct ImageFacts {
  bool is_picture = true;   ///< grey or RGB of 8 or 16 bits; anything else is stored as an array
  DType dtype = DType::U8;  ///< of the values
  Shape shape;              ///< upright, and after resizing
  double least = 0;         ///< of the values
  double most = 0;
  /// A picture of 16 bits that may hold small counts, and so need not share black and white with one of 8.
  bool is_dim = false;
  bool was_transparent = false;
  bool has_further_frames = false;
};

struct ImageSample {
  Bytes input;  ///< of a picture, an ImageSummary and then a JPEG, PNG or WebP file; otherwise the values
  ImageFacts facts;
};

/// Decodes all of an image file, and makes a shard's input of it. `resize` is the shorter side to give it, or 0.
/// The file's own bytes are kept where they can be. Thread-safe. Throws an Error that does not name the file.
ImageSample make_image_sample(ByteView file, int64_t resize);

}  // namespace convoy
