#pragma once

#include "data/image/image.h"

// For pictures with an alpha channel. An alpha that is the same in all pixels is ignored, whatever its value.

namespace convoy {

/// Whether the alpha varies, and most pixels are neither opaque nor wholly transparent.
bool is_alpha_mostly_partial(const Image& image);

/// Composites the picture over white, or over black if nothing would show on white, and removes its alpha. Returns
/// false if the alpha was constant, in which case the colours are unchanged.
bool flatten_alpha(Image& image);

}  // namespace convoy
