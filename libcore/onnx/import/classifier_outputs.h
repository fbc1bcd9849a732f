#pragma once

#include <optional>
#include <string>

#include "onnx.pb.h"

namespace convoy::onnx_import {

/// The scores and class names behind a graph whose output is a predicted class, or a map from classes to scores. The
/// pointers point into the graph.
struct ClassifierOutputs {
  std::string scores;  ///< The name of the value that has a score for each class.

  // If the file has class names, one of these pointers is set.
  const onnx::Tensor* class_tensor = nullptr;
  const onnx::Attribute* class_attribute = nullptr;
};

/// Returns nothing unless the graph's first output is a label, or a map from classes to scores, as scikit-learn's
/// converter writes them.
std::optional<ClassifierOutputs> find_classifier_outputs(const onnx::Graph& graph);

}  // namespace convoy::onnx_import
