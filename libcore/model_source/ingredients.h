#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/model.h"
#include "model/weight_source.h"
#include "onnx/import/onnx_network.h"

namespace convoy {

/// The files and presets that a recipe names, opened.
struct Ingredients {
  Graph graph;                            ///< still to be fitted; it has an input shape if its file gave one
  std::unique_ptr<WeightSource> weights;  ///< null if all are to be drawn
  std::optional<ModelInfo> earlier;       ///< if convoy wrote the weights
  std::optional<OnnxFile> onnx;  ///< gives the graph, and the weights if there are no others, once it is fitted
  bool is_export = false;        ///< whether the graph and the weights are those of a file from export-onnx
  bool names_classes = false;    ///< whether the ONNX file, once it is fitted, has said which output is which class
};

/// Whether a value of --model is a file with weights, and not a preset or a network file.
bool brings_weights(const std::string& network);

/// Opens the values of --model and --init, for samples of `data_shape`. Weights from the latter come first.
Ingredients gather_ingredients(const std::string& network, const std::optional<Path>& weights, const Shape& data_shape);

}  // namespace convoy
