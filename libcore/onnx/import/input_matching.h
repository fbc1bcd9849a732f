#pragma once

#include <optional>

#include "data/encoding/preprocessing.h"
#include "onnx/import/onnx_network.h"

// Decides which of the data's inputs feeds each of an ONNX file's, and in what shape.

namespace convoy {

/// `input` with its two axes swapped, if it takes [items, features] and the data has [features, items].
OnnxInput oriented_for(OnnxInput input, const Shape& data);

/// The shape in which `input` takes samples of the shape `data`, if it can. Its open sizes are the data's, and so is
/// its whole extent if `takes_extent`. The shape may differ from `data`, but has as many values.
std::optional<Shape> sample_for(const OnnxInput& input, const Shape& data, bool takes_extent);

/// For each of the file's inputs, the name of the data's input that feeds it, and the shape that the file takes. They
/// go by name, and the rest by shape. Throws an Error that lists both if that does not settle it.
std::vector<NamedShape> match_onnx_inputs(const OnnxFile& file, const Preprocessing& data);

}  // namespace convoy
