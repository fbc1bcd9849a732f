#include "onnx/import/unscaled_inputs.h"

#include <algorithm>

namespace convoy::onnx_import {
namespace {

struct ValueUse {
  bool as_values = false;
  bool as_indices = false;
  int64_t categories = 0;
};

std::vector<ValueUse> uses_of_values(const DraftGraph& draft, ValueId result) {
  const std::vector<int> readers = draft.reader_counts({result});
  std::vector<ValueUse> uses(draft.size());
  uses[result].as_values = true;
  for (ValueId value = draft.size(); value-- > 0;) {
    if (readers[value] == 0) continue;
    const DraftLayer& layer = draft[value];
    const auto* embedding = std::get_if<Embedding>(&layer.op);
    for (size_t i = 0; i < layer.sources.size(); ++i) {
      const bool is_mask = layer.test || (i == 1 && reads_mask(layer.op));
      uses[layer.sources[i]].as_values |= uses[value].as_values && !is_mask;
      uses[layer.sources[i]].as_indices |= uses[value].as_indices || embedding != nullptr;
    }
    if (embedding == nullptr) continue;
    int64_t& categories = uses[draft.before_moves(layer.sources[0])].categories;
    categories = categories == 0 ? embedding->categories : std::min(categories, embedding->categories);
  }
  return uses;
}

}  // namespace

std::vector<UnscaledInput> unscaled_inputs(const Document& document, const DraftGraph& draft, ValueId result) {
  const std::vector<ValueUse> uses = uses_of_values(draft, result);
  std::vector<UnscaledInput> inputs;
  for (ValueId value = 0; draft.is_input(value); ++value) {
    const bool is_binary = draft[value].must_be_binary || document.inputs[value].dtype == DType::Bool;
    if (is_binary || uses[value].as_indices || !uses[value].as_values)
      inputs.push_back({draft.inputs()[value].name, uses[value].categories, is_binary});
  }
  return inputs;
}

}  // namespace convoy::onnx_import
