#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "data/image/codecs.h"

namespace convoy {

/// Whether `start` begins a JPEG, PNG, WebP, TIFF, BMP or NIfTI file. 32 bytes are enough to tell all but NIfTI.
bool starts_like_image(std::string_view start);

/// What decoding showed about an image file.
struct ImageFacts {
  bool is_picture = true;   ///< grey or RGB of 8 or 16 bits; anything else is stored as an array
  DType dtype = DType::U8;  ///< of the values
  Shape shape;              ///< upright, and after resizing
  ImageSize full_size;      ///< upright, and before resizing
  Orientation orientation;  ///< the file's EXIF tag
  double least = 0;         ///< `least` and `most` are the range of the values
  double most = 0;
  /// A 16-bit picture that may hold small counts, and so may not be on the same scale as an 8-bit one.
  bool is_dim = false;
  bool was_transparent = false;
  bool has_further_frames = false;
};

struct ImageSample {
  Bytes input;  ///< upright values, or a picture as Pictures says
  ImageFacts facts;
};

/// How a picture is stored.
enum class Pictures : uint8_t {
  Files,   ///< an ImageSummary and then a JPEG, PNG or WebP file
  Values,  ///< upright values of 8 or 16 bits
};

/// Decodes a whole image file, and converts it to a sample's input. `resize` is the new length of the shorter side, or
/// 0. The file's own bytes are kept where possible. Thread-safe. Throws an Error that does not name the file.
ImageSample make_image_sample(ByteView file, int64_t resize, Pictures pictures = Pictures::Files);

/// Decodes any image file, and keeps its alpha. Throws an Error that does not name the file.
Image decode_any_image(ByteView file, ResizedSize resized);

inline bool turns_pixels(Orientation turn) { return turn.flips_rows() || turn.flips_columns() || turn.transposes(); }

/// A copy of `pixels`, which have the stored size `size`, turned as `turn` says.
Bytes turn_values(ByteView pixels, ImageSize size, Orientation turn);
Bytes upright_values(const Image& image);

}  // namespace convoy
