#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnx/import/node_context.h"

namespace convoy::onnx_import {

/// The ops that have a rule, in alphabetical order.
std::vector<std::string> known_ops();

/// Converts a Document's nodes into a DraftGraph. Continues past the nodes that it refuses, so that one error can list
/// them all.
class Conversion {
 public:
  /// `document` must outlive this object. `input` is a view of the draft's layer 0, whose shape is `sample`.
  Conversion(const Document& document, const Shape& sample, const TensorView& input, int64_t batch);

  DraftGraph& draft() { return scope_.draft; }
  Budget& budget() { return scope_.budget; }

  /// The layer that holds the output as a row. Nothing if the output depends on a refused node.
  std::optional<ValueId> output() const { return output_; }

  /// Throws the Error that lists every refused node, and every stub on the way to `result`, if there are any.
  void report(std::optional<ValueId> result);

 private:
  struct Refusal {
    int64_t count = 0;
    std::string first_node;
  };

  void convert(const Node& node);
  void pass_over(const Node& node);
  void refuse(const Node& node, const std::string& reason);
  void find_output(const std::string& name);

  Scope scope_;
  std::optional<ValueId> output_;
  std::vector<ValueId> loose_ends_;                                  // The layers that the refused nodes read.
  std::map<std::pair<std::string, std::string>, Refusal> refusals_;  // by op and reason
};

}  // namespace convoy::onnx_import
