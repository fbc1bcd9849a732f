#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"
#include "model/safetensors.h"

// What an exported file holds, as plain data. Ops and attributes are those of ONNX's opset 17.

namespace convoy::onnx_export {

constexpr int64_t kOpset = 17;

/// ONNX's TensorProto.DataType for F32, F64 or I64.
int64_t element_type(DType dtype);

/// The name of a tensor in the program. An empty name stands for an omitted optional input.
using Value = std::string;
using Values = std::vector<Value>;
using Integers = std::vector<int64_t>;

struct Attribute {
  std::string name;
  std::variant<int64_t, float, std::string, Integers> value;
};
using Attributes = std::vector<Attribute>;

struct Node {
  std::string name;
  std::string op;
  Values inputs;
  Value output;
  Attributes attributes;
};

struct Initializer {
  Value name;
  DType dtype = DType::F32;  ///< F32, F64 or I64.
  Shape shape;
  std::string bytes;
};

/// In a Port's shape: any number of tokens.
constexpr int64_t kAnyLength = 0;
constexpr const char* kLengthAxisName = "tokens";

/// An input or output of the program, for a batch of any size.
struct Port {
  Value name;
  Shape sample;
  std::string meaning;
  DType dtype = DType::F32;
};

struct OnnxProgram {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Node> nodes;
  std::vector<Initializer> initializers;
  Metadata metadata;
  Metadata origin;  ///< The metadata of the convoy model; see onnx/origin.h.
};

/// Throws Error if a file of this size would exceed protobuf's limit.
void check_file_size(int64_t bytes);

/// The bytes of the ONNX file. Throws as check_file_size() does.
std::string serialize(OnnxProgram program);

}  // namespace convoy::onnx_export
