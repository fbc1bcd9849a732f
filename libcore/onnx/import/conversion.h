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
  /// `document` must outlive this object. `inputs` has a view of one of the draft's inputs for each of the document's.
  Conversion(const Document& document, DraftGraph draft, const std::vector<TensorView>& inputs);

  DraftGraph& draft() { return scope_.draft; }
  Budget& budget() { return scope_.budget; }

  /// Nothing if the output depends on a refused node.
  const std::optional<TensorView>& output() const { return output_; }

  /// Throws the Error that lists every refused node, and every stub on the way to `result`, if there are any.
  void report(std::optional<ValueId> result);

 private:
  struct Refusal {
    int64_t count = 0;
    std::string first_node;
  };

  void convert(const Node& node);
  void check_integers(const Node& node) const;
  void pass_over(const Node& node);
  void refuse(const Node& node, const std::string& reason);
  void find_output(const std::string& name);

  Scope scope_;
  bool has_narrow_integers_ = false;  // Whether an input has a type whose arithmetic may wrap around.
  std::optional<TensorView> output_;
  std::vector<ValueId> loose_ends_;                                  // The layers that the refused nodes read.
  std::map<std::pair<std::string, std::string>, Refusal> refusals_;  // by op and reason
};

}  // namespace convoy::onnx_import
