#pragma once

#include <span>

#include "data/image/framing.h"
#include "data/image/image.h"

// Resizing with Pillow's filters, which widen as the image shrinks and so do not alias. The same pass turns
// the image upright, crops it and matches its channels: grey becomes R = G = B, and RGB becomes Pillow's luma.

namespace convoy {

/// Returns an upright copy of `image` resized to `size`, with the same bit depth and channels.
Image resize_image(const Image& image, ImageSize size);

/// Resizes and crops `image` as `framing` says, and writes `channels` floats from 0 to 255 for each pixel.
void resample(const Image& image, const Framing& framing, int64_t channels, float* result);

/// Resizes and crops an array of floats with any number of channels. The filter's overshoot is clamped to [0, 255], or
/// to the values' own extremes where they lie outside that range.
void resample(std::span<const float> values, ImageSize size, const Framing& framing, int64_t channels, float* result);

}  // namespace convoy
