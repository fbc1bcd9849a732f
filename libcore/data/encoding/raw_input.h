#pragma once

#include <vector>

#include "data/format/raster.h"

namespace convoy {

/// Decodes a sample's stored input, unscaled, to floats with the channel varying fastest. Returns its shape.
/// A text gives its ids, padded with -1.
Shape decode_input(const InputForm& form, ByteView input, const TileSource* tiles, std::vector<float>& values);

/// Decodes a sample's stored input to doubles, so that float64 and wide integers are not rounded to float32.
Shape decode_input(const InputForm& form, ByteView input, const TileSource* tiles, std::vector<double>& values);

/// The values of an array, a table's row or a raster, whole and in their stored type: `input` itself, or in `spare`.
ByteView dense_values(const InputForm& form, ByteView input, const TileSource* tiles, Bytes& spare);

}  // namespace convoy
