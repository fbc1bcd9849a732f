#pragma once

#include <optional>
#include <string>

#include "onnx.pb.h"

namespace convoy::onnx_import {

/// What a file that gives the best class, or a map from classes to scores, computes those from. It points into the
/// graph.
struct ClassifierOutputs {
  std::string scores;  ///< the value with a score for each class

  // The classes' names are in one of these two, if the file has them.
  const onnx::Tensor* class_tensor = nullptr;
  const onnx::Attribute* class_attribute = nullptr;
};

/// Nothing unless the graph's first output is a label or such a map, as scikit-learn's converter writes them.
std::optional<ClassifierOutputs> find_classifier_outputs(const onnx::Graph& graph);

}  // namespace convoy::onnx_import
