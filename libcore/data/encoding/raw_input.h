#pragma once

#include <vector>

#include "data/format/schema.h"

namespace convoy {

/// Sets `values` to a sample's input as floats with the channel varying fastest, and returns its shape.
Shape decode_input(const Schema& schema, ByteView input, std::vector<float>& values);

/// The same without rounding what is stored as float64 or as a wide integer.
Shape decode_input(const Schema& schema, ByteView input, std::vector<double>& values);

}  // namespace convoy
