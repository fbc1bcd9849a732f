#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/shape.h"
#include "data/image/image.h"

// Image functions on plain arrays. Shapes are [channels, height, width], but pixels are stored with the channel varying
// fastest. All these functions are thread-safe.

namespace convoy {

/// Decodes a shard's input of InputKind::Image at its full size. Throws Error if the image is damaged.
Image decode_stored_file(ByteView input);

/// Decodes a shard's input of InputKind::Image to upright `pixels` from 0 to 255, in 1 or 3 `channels`, and returns
/// their shape. Throws Error if the image is damaged.
Shape decode_stored_image(ByteView input, int64_t channels, std::vector<float>& pixels);

/// Resizes an image so that `to` is `crop_fraction` of it, and takes its centre, as timm does for evaluation.
/// The shapes have the same channels, or 1 and 3 in either order.
void fit_image(std::span<const float> pixels, const Shape& from, const Shape& to, double crop_fraction,
               std::span<float> result);

/// Encodes pixels of 1 or 3 channels as a PNG file.
Bytes encode_png(std::span<const uint8_t> pixels, const Shape& shape);

}  // namespace convoy
