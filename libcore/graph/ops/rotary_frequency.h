#pragma once

#include "graph/ops/tokens.h"

namespace convoy {

/// The angle, for each token, by which the features `i` and `i + head_width / 2` of a head are turned.
float rotary_frequency(const Rotary& op, int64_t i, int64_t head_width);

}  // namespace convoy
