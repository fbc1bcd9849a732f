#pragma once

#include <vector>

#include "data/schema.h"

namespace convoy {

/// Sets `values` to a sample's input as floats with the channel varying fastest, and returns its shape.
Shape decode_input(const Schema& schema, ByteView input, std::vector<float>& values);

}  // namespace convoy
