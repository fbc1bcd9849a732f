#pragma once

#include <cstdint>
#include <vector>

#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Applies a normalizer that changes characters, rather than stripping or replacing text. `spare` is working space.
void apply_character_step(NormalizerStep::Kind kind, std::vector<int32_t>& points, std::vector<int32_t>& spare);

}  // namespace convoy
