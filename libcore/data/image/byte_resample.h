#pragma once

#include "data/image/framing.h"
#include "data/image/image.h"

namespace convoy {

/// An upright image of 8 bits, whose pixels are still to be written.
Image blank_bytes(ImageSize size, int64_t channels);

/// Resizes and crops a grey or RGB image of 8 bits to the very pixels that Pillow or torchvision gives. They round the
/// filter's weights, and each of their two passes, which changes a pretrained network's logits by up to some tenths.
/// `image` must have been decoded at its full size, and `framing` must have no region.
Image resample_bytes(const Image& image, const Framing& framing, ResizeArithmetic arithmetic);

}  // namespace convoy
