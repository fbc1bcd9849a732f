#pragma once

#include <memory>

#include "data/encoding/preprocessing.h"
#include "model/model_recipe.h"
#include "model/weight_source.h"
#include "onnx/import/onnx_network.h"

namespace convoy {

/// Converts `file` for samples of `data_shape`. The file's open sizes are taken from the data, and so is its image size
/// if `takes_image_size`. Data that has the right number of values in another shape gets a reshaping layer first.
/// Throws Error if the data does not fit.
OnnxNetwork convert_for_input(const OnnxFile& file, const Shape& data_shape, bool takes_image_size, bool classifier);

std::unique_ptr<WeightSource> weights_in(const OnnxFile& file, OnnxNetwork network);

struct FittedOnnx {
  Graph graph;
  /// The file's weights. They include the file's own head, even if `graph` has a new one.
  std::unique_ptr<WeightSource> weights;
};

/// Converts `file` for the data that `preprocessing` describes, and prints notes about what it chose. If
/// `preprocessing` has no targets, they are set from the file's outputs: several outputs become numbered classes, and a
/// single output becomes one number.
FittedOnnx fit_onnx(const OnnxFile& file, Preprocessing& preprocessing, bool takes_image_size,
                    HeadMismatch head_mismatch);

}  // namespace convoy
