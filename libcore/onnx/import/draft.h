#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "onnx/import/document.h"

namespace convoy::onnx_import {

/// Stands in for a function that no layer computes. It is an error unless it turns out to be part of one that does.
struct Stub {
  enum class Kind : uint8_t { Erf, Power, LogSoftmax, Unknown };

  Kind kind = Kind::Unknown;
  double exponent = 0;
  const Node* node = nullptr;
};

struct DraftLayer {
  Op op;
  std::vector<ValueId> sources;
  std::map<Role, Array> tensors;  ///< in the order of values that the op needs, whatever their shapes say
  std::optional<Stub> stub;       ///< if set, `op` only passes the shape on
  Shape output;
  bool follows_weights = false;  ///< whether a dense layer or a convolution lies between it and the input

  /// Null if it is another op.
  template <typename Kind>
  Kind* as() {
    return stub ? nullptr : std::get_if<Kind>(&op);
  }
};

/// A graph in the making, with no names yet. Its first layer stands for the input, and some others are never read.
class Draft {
 public:
  explicit Draft(Shape input) : layers_{{.op = Flatten{}, .output = std::move(input)}} {}

  /// Throws Error if the op or its tensors do not fit the sources.
  ValueId add(Op op, std::vector<ValueId> sources, std::map<Role, Array> tensors = {});
  ValueId add_stub(const Stub& stub, ValueId source);

  /// Adds an op that only moves values, unless the same has been done to `source` before.
  ValueId move(const Op& op, ValueId source);

  /// Adds a layer only if the shape differs.
  ValueId reshape(ValueId source, const Shape& shape);

  DraftLayer& operator[](ValueId value) { return layers_[value]; }
  const DraftLayer& operator[](ValueId value) const { return layers_[value]; }
  size_t size() const { return layers_.size(); }

  /// For each layer, how often it is read on the way to `results`, which count as read. 0 means that it is not needed.
  std::vector<int> reader_counts(const std::vector<ValueId>& results) const;

 private:
  std::vector<DraftLayer> layers_;
  std::map<std::pair<ValueId, std::string>, ValueId> moves_;
};

}  // namespace convoy::onnx_import
