#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "onnx/import/document.h"

namespace convoy::onnx_import {

/// A placeholder for a function that no layer computes, such as Erf. A stub is an error unless it turns out to be part
/// of something that is supported, such as a GELU.
struct Stub {
  enum class Kind : uint8_t { Erf, Power, LogSoftmax, Truncation, Unknown };

  Kind kind = Kind::Unknown;
  double exponent = 0;
  const Node* node = nullptr;
};

/// Describes a layer that holds 1 where the layer `source` is not zero, and else 0; or the opposite, if `is_zero`.
struct ZeroTest {
  ValueId source = 0;
  bool is_zero = false;
};

struct DraftLayer {
  Op op;
  std::vector<ValueId> sources;
  std::map<Role, Array> tensors;  ///< The values are in the order that the op needs, whatever the arrays' shapes say.
  std::optional<Stub> stub;       ///< If set, `op` only passes the shape on.
  Shape output;
  /// Whether a dense layer, a convolution or an embedding lies between this layer and an input.
  bool follows_weights = false;
  std::optional<ZeroTest> test;
  bool must_be_binary = false;  ///< For an input: whether the layers are right only if its values are 0 and 1.

  /// The op as a `Kind`. Null if it is another op, or a stub.
  template <typename Kind>
  Kind* as() {
    return stub ? nullptr : std::get_if<Kind>(&op);
  }
};

/// A graph under construction, whose layers have no names yet. The first layers stand for the inputs. Some layers
/// may never be read.
class DraftGraph {
 public:
  explicit DraftGraph(const std::vector<NamedShape>& inputs);

  const std::vector<NamedShape>& inputs() const { return inputs_; }
  bool is_input(ValueId value) const { return value < inputs_.size(); }

  /// The layer whose values `value` has, in another shape or order.
  ValueId before_moves(ValueId value) const;

  /// Throws Error if the op or its tensors do not fit the sources.
  ValueId add(Op op, std::vector<ValueId> sources, std::map<Role, Array> tensors = {});
  ValueId add_stub(const Stub& stub, ValueId source);

  /// Adds an op that only moves values. If the same op was already applied to `source`, returns that layer instead.
  ValueId move(const Op& op, ValueId source);

  /// Adds a layer only if the shape differs.
  ValueId reshape(ValueId source, const Shape& shape);

  DraftLayer& operator[](ValueId value) { return layers_[value]; }
  const DraftLayer& operator[](ValueId value) const { return layers_[value]; }
  size_t size() const { return layers_.size(); }

  /// For each layer, the number of its readers on the way to `results`. Being a result counts as one reader, so 0 means
  /// that the layer is not needed.
  std::vector<int> reader_counts(const std::vector<ValueId>& results) const;

 private:
  std::vector<NamedShape> inputs_;
  std::vector<DraftLayer> layers_;
  std::map<std::pair<ValueId, std::string>, ValueId> moves_;
};

}  // namespace convoy::onnx_import
