#pragma once

#include <memory>

#include "data/encoding/preprocessing.h"
#include "model/model_recipe.h"
#include "model/weight_source.h"
#include "onnx/import/onnx_network.h"

namespace convoy {

/// The network for samples of `data_shape`. The file's open sizes are the data's, and so is its image size if
/// `takes_image_size`. Data with as many values in another shape is reshaped first. Throws Error if it does not fit.
OnnxNetwork convert_for_input(const OnnxFile& file, const Shape& data_shape, bool takes_image_size, bool classifier);

std::unique_ptr<WeightSource> weights_in(const OnnxFile& file, OnnxNetwork network);

struct FittedOnnx {
  Graph graph;
  std::unique_ptr<WeightSource> weights;  ///< the file's, with its own head even if `graph` has another
};

/// Converts the file for this data, and says what was chosen. If `preprocessing` has no targets, it gets the file's
/// outputs: several as classes that are named by their numbers, or one as a number.
FittedOnnx fit_onnx(const OnnxFile& file, Preprocessing& preprocessing, bool takes_image_size,
                    HeadMismatch head_mismatch);

}  // namespace convoy
