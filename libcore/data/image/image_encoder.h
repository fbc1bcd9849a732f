#pragma once

#include "data/encoding/input_encoder.h"
#include "data/image/augmentation.h"

namespace convoy {

/// Whether `data` holds image files, or arrays that the model's encoding resizes or crops.
bool needs_image_encoder(const InputEncoding& encoding, const InputForm& data);

/// Whether images of `from` channels can be converted to `to` channels: the counts are equal, or are 1 and 3.
constexpr bool can_match_channels(int64_t from, int64_t to) { return from == to || from * to == 3; }

/// The encoder for image files and image arrays. Throws Error if the data or the augmentation does not fit the model.
std::unique_ptr<InputEncoder> make_image_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 const Augmentation& augmentation);

}  // namespace convoy
