#pragma once

#include <span>

#include "data/image/framing.h"
#include "data/image/image.h"

// Resizing with Pillow's bicubic filter, which widens as the image shrinks and so does not alias. The same pass turns
// the image upright, crops it and matches its channels: grey becomes R = G = B, and RGB becomes Pillow's luma.

namespace convoy {

/// An upright copy of the same depth and channels.
Image resize_image(const Image& image, ImageSize size);

/// Writes `channels` floats from 0 to 255 for each pixel of the framing.
void resample(const Image& image, const Framing& framing, int64_t channels, float* result);

/// Likewise for floats in any number of channels. The filter's overshoot stops at 0 and 255 unless the values pass
/// them.
void resample(std::span<const float> values, ImageSize size, const Framing& framing, int64_t channels, float* result);

}  // namespace convoy
