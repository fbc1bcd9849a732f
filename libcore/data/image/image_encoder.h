#pragma once

#include "data/encoding/input_encoder.h"
#include "data/image/augmentation.h"

namespace convoy {

/// Whether samples of `data` must be decoded or resized for the model, and may be.
bool needs_image_encoder(const Preprocessing& preprocessing, const InputForm& data);

/// Whether images of `from` channels can be given `to`: they are the same, or grey and RGB.
constexpr bool can_match_channels(int64_t from, int64_t to) { return from == to || from * to == 3; }

/// For image files, and for arrays of images. Throws Error if the data or the augmentation does not fit the model.
std::unique_ptr<InputEncoder> make_image_encoder(const Preprocessing& preprocessing, const Dataset& data,
                                                 const Augmentation& augmentation);

}  // namespace convoy
