#pragma once

#include <memory>

#include "data/encoding/preprocessing.h"
#include "model/model_recipe.h"
#include "model/weight_source.h"
#include "onnx/import/onnx_network.h"

namespace convoy {

/// Converts `file` for `data`, which has the name and the shape of what feeds each of the file's inputs. The file's
/// open sizes are taken from the data, and so are all of its extents if `takes_extent`. Data that has the right number
/// of values in another shape gets a reshaping layer first. Throws Error if the data does not fit.
OnnxNetwork convert_for_inputs(const OnnxFile& file, const std::vector<NamedShape>& data, bool takes_extent,
                               const OnnxTask& task);

/// The file's inputs, with usual sizes in place of the open ones.
std::vector<OnnxInput> usual_inputs(const OnnxFile& file);

/// Converts a classifier for usual_inputs(). An output that has the first input's extent keeps its shape.
OnnxNetwork convert_without_data(const OnnxFile& file);

/// Whether the file's output has the extent of its first input.
bool predicts_each_pixel(const OnnxFile& file);

std::unique_ptr<WeightSource> weights_in(const OnnxFile& file, OnnxNetwork network);

struct FittedOnnx {
  Graph graph;
  /// The file's weights. They include the file's own head, even if `graph` has a new one.
  std::unique_ptr<WeightSource> weights;
  std::vector<UnscaledInput> unscaled;
};

/// Converts `file` for the data that `preprocessing` describes, and prints notes about what it chose. If
/// `preprocessing` has no targets, they are set from the file's outputs: several outputs become numbered classes, and a
/// single output becomes one number. `feeds` is the result of match_onnx_inputs().
FittedOnnx fit_onnx(const OnnxFile& file, const std::vector<NamedShape>& feeds, Preprocessing& preprocessing,
                    bool takes_extent, HeadMismatch head_mismatch);

}  // namespace convoy
