#pragma once

#include <vector>

#include "data/format/schema.h"

namespace convoy {

/// Decodes a sample's stored input, unscaled, to floats with the channel varying fastest. Returns its shape.
Shape decode_input(const Schema& schema, ByteView input, std::vector<float>& values);

/// Decodes a sample's stored input to doubles, so that float64 and wide integers are not rounded to float32.
Shape decode_input(const Schema& schema, ByteView input, std::vector<double>& values);

}  // namespace convoy
