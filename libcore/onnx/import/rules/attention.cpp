// The Attention op of opset 23, without a cache.

#include <algorithm>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// An input as [batch, head, token, feature]. With three axes it is [batch, token, feature], and `attribute` counts its
/// heads.
TensorView by_heads(const NodeContext& step, size_t input, std::string_view attribute) {
  const TensorView& flow = step.flow(input);
  if (step.is_integer(input)) throw Error("integer types");
  if (flow.rank() == 4) return flow;
  const int64_t heads = step.integer(attribute, 0);
  if (flow.rank() != 3 || heads < 1 || flow.shape[2] % heads != 0) throw Error("an input that is not made of heads");
  const Shape split{flow.shape[0], flow.shape[1], heads, flow.shape[2] / heads};
  return transposed(reshaped(step.draft(), flow, split), {0, 2, 1, 3});
}

/// Whether a constant mask hides the later keys. Throws unless it hides those or none.
bool hides_later_keys(const NodeContext& step, int64_t tokens) {
  const Array& given = step.weights(3);
  const Array mask = expanded(given, broadcast(given.shape, {tokens, tokens}), step.budget());
  bool hides_none = true;
  bool hides_later = true;
  for (int64_t i = 0; i < mask.size(); ++i) {
    const bool shows = mask.is_integer ? mask.at(i) != 0 : mask.at(i) == 0;
    const bool hides = mask.is_integer ? !shows : mask.at(i) <= kHighestFill;
    hides_none &= shows;
    hides_later &= i % tokens > i / tokens % tokens ? hides : shows;
  }
  if (!hides_none && !hides_later) throw Error("a constant mask that is not causal");
  return !hides_none;
}

ValueId key_mask(const NodeContext& step, int64_t tokens) {
  const std::optional<TensorView> mask = plain_mask(step, 3);
  if (!step.is_integer(3) || !mask || mask->shape != Shape{1, 1, 1, tokens} ||
      step.draft()[mask->value].follows_weights)
    throw Error("a mask from the data, other than booleans of the shape [batch, 1, 1, tokens]");
  return arranged(step.draft(), untested(step.draft(), *mask), {3}, {1, tokens}).value;
}

void convert_attention(const NodeContext& step) {
  if (step.number("softcap", 0) != 0) throw Error("softcap");
  if (step.number("scale", 1) <= 0) throw Error("a scale that is not positive");
  for (size_t input = 4; input < step.input_count(); ++input) {
    if (step.has_input(input)) throw Error("a cache of keys and values");
  }
  const TensorView queries = by_heads(step, 0, "q_num_heads");
  const TensorView keys = by_heads(step, 1, "kv_num_heads");
  const TensorView values = by_heads(step, 2, "kv_num_heads");
  const int64_t tokens = queries.shape[2];
  const int64_t width = queries.shape[3];
  if (queries.shape[0] != 1) throw Error("several sequences for each sample");
  if (keys.shape != Shape{1, keys.shape[1], tokens, width} || values.shape != keys.shape)
    throw Error("keys or values whose length or width is not the queries'");

  Attention op{{queries.shape[1], keys.shape[1]}, step.integer("is_causal", 0) != 0};
  op.scale = as_written(step.number("scale", 0));
  op.is_masked = step.has_input(3) && !step.is_constant(3);
  if (step.has_input(3) && !op.is_masked) op.is_causal |= hides_later_keys(step, tokens);

  DraftGraph& draft = step.draft();
  const Axes stored{0, 1, 3, 2};
  std::vector<ValueId> parts;
  for (const TensorView& part : {queries, keys, values})
    parts.push_back(arranged(draft, part, stored, {part.shape[1] * width, tokens}).value);
  std::vector<ValueId> sources{draft.add(Concat{}, parts)};
  if (op.is_masked) sources.push_back(key_mask(step, tokens));
  const TensorView result{draft.add(op, sources), queries.shape, stored};
  step.give(step.shape(0).size() == 4 ? result : reshaped(draft, transposed(result, {0, 2, 1, 3}), step.shape(0)));
}

}  // namespace

std::vector<Rule> attention_rules() {
  return {{"Attention", "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
           convert_attention}};
}

}  // namespace convoy::onnx_import
