#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <variant>

#include "onnx/import/tensor_view.h"

namespace convoy::onnx_import {

/// The output of a node that was refused. Step throws this when a rule reads such an output, so that the reading node
/// is not reported as well.
struct Missing {
  /// Whether it depends on the data. If so, a reader that needs a constant is reported too.
  bool is_from_data = false;
};

/// A value that no rule may read. A node that reads it is refused, with this reason.
struct Unusable {
  const char* reason;
};

using Value = std::variant<Missing, Unusable, Array, TensorView>;

/// The state of a conversion, which grows node by node.
struct Scope {
  int64_t opset;
  int64_t batch;  ///< The batch size that the file fixes, or kAnyBatch.
  DraftGraph draft;
  Budget budget;
  std::map<std::string_view, Value> values;
  std::map<std::string_view, const Node*> makers;  ///< The node that computes each value.
  std::set<std::string_view> integers;             ///< The flows whose ONNX type is an integer or a boolean.
};

/// One ONNX node, as its Rule sees it. Every accessor throws an Error that says, in a few words, what is wrong or not
/// supported. A rule should check its attributes before it reads its inputs, so that unsupported attributes are
/// reported even when an earlier node was refused.
class NodeContext {
 public:
  NodeContext(Scope& scope, const Node& node) : scope_(&scope), node_(&node) {}

  const Node& node() const { return *node_; }
  int64_t opset() const { return scope_->opset; }
  int64_t batch() const { return scope_->batch; }
  DraftGraph& draft() const { return scope_->draft; }
  Budget& budget() const { return scope_->budget; }

  bool has(std::string_view attribute) const { return node_->attributes.contains(attribute); }
  const Array& array(std::string_view attribute) const;
  double number(std::string_view attribute, double otherwise) const;
  int64_t integer(std::string_view attribute, int64_t otherwise) const;
  std::vector<int64_t> integers(std::string_view attribute, std::vector<int64_t> otherwise = {}) const;
  std::string text(std::string_view attribute, const char* otherwise) const;

  size_t input_count() const { return node_->inputs.size(); }
  bool has_input(size_t input) const { return input < input_count() && !node_->inputs[input].empty(); }
  const Value& value(size_t input) const;
  bool is_constant(size_t input) const;
  bool all_constant() const;
  bool is_integer(size_t input) const;
  const Shape& shape(size_t input) const;
  const TensorView& flow(size_t input) const;
  const Array& constant(size_t input) const;

  /// A constant input that a layer will store. Throws if it depends on the batch size.
  const Array& weights(size_t input) const;

  /// The value of an input that is a constant with one element, and otherwise nothing.
  std::optional<double> scalar(size_t input) const;

  /// A setting that was an attribute in early opsets and is an input in later ones.
  double number(std::string_view attribute, size_t input, double otherwise) const;
  std::optional<std::vector<int64_t>> list(std::string_view attribute, size_t input) const;

  /// A list of sizes, some of which may be multiples of kAnyBatch.
  Shape sizes(size_t input) const;

  /// The node that computes an input, if that node's op is `op`.
  std::optional<NodeContext> maker(size_t input, std::string_view op) const;

  /// Throws unless the file's batch size is 1. Only then can an op along the batch axis not mix samples.
  void require_single_sample() const;

  /// Converts an ONNX axis, which counts from the end if negative, to an index from 0.
  static int64_t axis(int64_t given, size_t rank);
  static Axes axes(const std::vector<int64_t>& given, size_t rank);

  /// Sets one of the node's outputs.
  void give(Value value, size_t output = 0) const;

  /// Sets the node's output to a flow of integers or booleans, which the layers hold as floats.
  void give_integers(const TensorView& flow) const;

 private:
  Scope* scope_;
  const Node* node_;
};

}  // namespace convoy::onnx_import
