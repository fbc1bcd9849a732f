#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/io/file.h"
#include "model/safetensors.h"
#include "onnx/import/array.h"

namespace convoy::onnx_import {

/// Numbers, text, or nothing for a kind that no rule takes.
using Attribute = std::variant<std::monostate, Array, std::string>;

struct Node {
  std::string op;  ///< after its domain, unless that is the standard one
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

/// An ONNX file as plain data, with one input and the nodes that lead to its first output. If that is the best
/// class, the output is the scores that the class is picked by.
struct Document {
  std::string producer;
  Metadata origin;  ///< see onnx_origin.h
  int64_t opset = 0;
  std::string input;
  Shape input_shape;  ///< with the batch; 0 for a size that is left open
  bool input_is_floating = true;
  std::string output;
  int64_t output_count = 0;
  bool picks_class = false;
  std::vector<std::string> classes;  ///< the names of the scores, if the file has them
  std::vector<Node> nodes;
  std::map<std::string, Attribute> initializers;
  Budget budget;  ///< what is left
};

/// `folder` is where the files of external tensors may lie. Throws Error, which does not name the file.
Document read_document(const File& file, const Path& folder);

}  // namespace convoy::onnx_import
