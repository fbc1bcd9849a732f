#pragma once

#include "data/image/image.h"

// For pictures that have alpha. An alpha that is the same in all pixels says nothing, whatever its value.

namespace convoy {

/// Whether the alpha varies, and most pixels are neither opaque nor wholly transparent.
bool is_alpha_mostly_partial(const Image& image);

/// Lays the picture over white, or over black if nothing of it would show on white, and takes its alpha away. Returns
/// false if the alpha did not vary, and so the colours are as they were.
bool flatten_alpha(Image& image);

}  // namespace convoy
