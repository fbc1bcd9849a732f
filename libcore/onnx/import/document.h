#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/io/file.h"
#include "model/safetensors.h"
#include "onnx/import/array.h"

namespace convoy::onnx_import {

/// An attribute's value: numbers, text, or std::monostate for a kind that no rule accepts.
using Attribute = std::variant<std::monostate, Array, std::string>;

struct Node {
  std::string op;  ///< The op's name, prefixed by its domain unless that is the standard one.
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct DocumentInput {
  std::string name;
  Shape shape;  ///< Includes the batch axis. A symbolic size is 0.
  DType dtype = DType::F32;
};

/// An ONNX file as plain data, with the inputs and the nodes that lead to its first output. If that output is a
/// predicted class, `output` names the scores from which the class is picked, and `picks_class` is set.
struct Document {
  std::string producer;
  Metadata origin;  ///< See onnx/origin.h.
  int64_t opset = 0;
  std::vector<DocumentInput> inputs;
  bool has_batch_axis = true;
  int64_t batch = 1;  ///< The batch size that the file fixes, or kAnyBatch.
  std::string output;
  int64_t output_count = 0;
  bool picks_class = false;
  std::vector<std::string> classes;  ///< The class name for each score, if the file has names.
  std::vector<Node> nodes;
  std::map<std::string, Attribute> initializers;
  Budget budget;  ///< What remains of the memory budget after reading.
};

/// Parses an ONNX file. External tensors are looked for in `folder`. Throws Error, whose message does not name the
/// file.
Document read_document(const File& file, const Path& folder);

}  // namespace convoy::onnx_import
