// The ops on sequences of tokens. A batch is [sample, token, feature] here, and no node but those of a Positions with a
// grid depends on the number of tokens.

#include <limits>

#include "graph/ops/rotary_frequency.h"
#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

constexpr int64_t kSameSize = 0;  // in a Reshape

/// 0, 1 and so on, for each token of `batch`.
Value token_places(Builder& out, const Value& batch) {
  const Value count = out.apply("Gather", {out.apply("Shape", {batch}), out.integer("axis", 1)});
  return out.apply("Range", {out.integer("zero", 0), count, out.integer("one", 1)});
}

Value unsqueezed(Builder& out, const Value& value, const Integers& axes) {
  return out.apply("Unsqueeze", {value, out.integers("axes", axes)});
}

Value permuted(Builder& out, const Value& value, const Integers& axes) {
  return out.apply("Transpose", {value}, {{"perm", axes}});
}

/// [sample, token, head, feature]
Value split_heads(Builder& out, const Heads& op, const Operands& in) {
  return reshaped(out, in.input, {kSameSize, op.heads + 2 * op.kv_heads, op.head_width(in.input_shape)});
}

Value heads_between(Builder& out, const Value& heads, int64_t begin, int64_t end) {
  return out.apply("Slice",
                   {heads, out.integers("starts", {begin}), out.integers("ends", {end}), out.integers("axes", {2})});
}

/// The key or value head of each query head. `first` is the place of the first.
Value shared_heads(Builder& out, const Heads& op, const Value& heads, int64_t first) {
  if (op.group() == 1) return heads_between(out, heads, first, first + op.heads);
  Integers places;
  for (int64_t head = 0; head < op.heads; ++head) places.push_back(first + head / op.group());
  return out.apply("Gather", {heads, out.integers("heads", places)}, {{"axis", 2}});
}

/// Whether each query sees each key, in a shape that broadcasts to the scores. Empty if all see all.
Value visible_keys(Builder& out, const Attention& op, const Operands& in, const Value& mask) {
  Value visible = mask.empty() ? Value() : unsqueezed(out, counted_items(out, mask), {1});
  if (!op.is_causal) return visible;
  const Value places = token_places(out, in.input);
  const Value earlier = out.apply("LessOrEqual", {places, unsqueezed(out, places, {1})});
  return visible.empty() ? earlier : out.apply("And", {visible, earlier});
}

}  // namespace

Value translate(Builder& out, const Dense& op, const Operands& in) {
  if (in.input_shape.size() == 1) return out.apply("Gemm", in.all(), {{"transB", 1}});
  // The weight keeps its layout, so that it can be tied and read back. Runtimes transpose it once, as they load it.
  const Value product = out.apply("MatMul", {in.input, permuted(out, in.tensors.at(Role::Weight), {1, 0})});
  return op.bias ? out.apply("Add", {product, in.tensors.at(Role::Bias)}) : product;
}

Value translate(Builder& out, const Attention& op, const Operands& in, const Value& mask) {
  const Value heads = split_heads(out, op, in);
  const Value queries = permuted(out, heads_between(out, heads, 0, op.heads), {0, 2, 1, 3});
  const Value keys = permuted(out, shared_heads(out, op, heads, op.heads), {0, 2, 3, 1});
  const Value values = permuted(out, shared_heads(out, op, heads, op.heads + op.kv_heads), {0, 2, 1, 3});
  Value scores =
      out.apply("Mul", {out.apply("MatMul", {queries, keys}), out.scalar("scale", op.scale_for(in.input_shape))});
  const Value visible = visible_keys(out, op, in, mask);
  if (!visible.empty())
    scores = out.apply("Where", {visible, scores, out.scalar("lowest", std::numeric_limits<float>::lowest())});
  Value shares = out.apply("Softmax", {scores}, {{"axis", -1}});
  // A query that sees no key gives zeros.
  if (!mask.empty()) shares = out.apply("Mul", {shares, out.cast(visible, DType::F32)});
  return reshaped(out, permuted(out, out.apply("MatMul", {shares, values}), {0, 2, 1, 3}),
                  {kSameSize, in.output_shape[0]});
}

/// Each feature is multiplied by a cosine, and its partner by a sine. The first half of a head has negative angles.
Value translate(Builder& out, const Rotary& op, const Operands& in) {
  const int64_t width = op.head_width(in.input_shape);
  const Value frequencies = out.tabulate("frequencies", {width}, [&](int64_t i) {
    return i < width / 2 ? -rotary_frequency(op, i, width) : rotary_frequency(op, i - width / 2, width);
  });
  const Value places = unsqueezed(out, out.cast(token_places(out, in.input), DType::F32), {1, 2});
  const Value angles = out.apply("Mul", {places, frequencies});

  const Value heads = split_heads(out, op, in);
  const int64_t turned = op.heads + op.kv_heads;
  const Value own = heads_between(out, heads, 0, turned);
  Integers partner_places;
  for (int64_t i = 0; i < width; ++i) partner_places.push_back((i + width / 2) % width);
  const Value partners = out.apply("Gather", {own, out.integers("partners", partner_places)}, {{"axis", 3}});
  const Value sum = out.apply("Add", {out.apply("Mul", {own, out.apply("Cos", {angles})}),
                                      out.apply("Mul", {partners, out.apply("Sin", {angles})})});
  const Value all = out.apply("Concat", {sum, heads_between(out, heads, turned, turned + op.kv_heads)}, {{"axis", 2}});
  return reshaped(out, all, {kSameSize, in.output_shape[0]});
}

Value translate(Builder& out, const Positions& op, const Operands& in) {
  const Value& weight = in.tensors.at(Role::Weight);
  if (op.taps_per_token() == 1) {
    // Unlike a Slice, a Gather fails if there are more tokens than rows.
    const Value rows = out.apply("Add", {token_places(out, in.input), out.integer("first", op.first)});
    return out.apply("Add", {in.input, out.apply("Gather", {weight, rows})});
  }
  const std::vector<PositionTap> taps = op.taps(in.input_shape);
  Integers rows;
  for (const PositionTap& tap : taps) rows.push_back(tap.row);
  const Shape by_token{in.input_shape[1], op.taps_per_token(), in.input_shape[0]};
  const Value read = out.apply(
      "Reshape", {out.apply("Gather", {weight, out.integers("rows", rows)}), out.integers("shape", by_token)});
  const Value shares = out.tabulate("shares", {by_token[0], by_token[1], 1}, [&](int64_t i) { return taps[i].share; });
  const Value positions =
      out.apply("ReduceSum", {out.apply("Mul", {read, shares}), out.integers("axes", {1})}, {{"keepdims", 0}});
  return out.apply("Add", {in.input, positions});
}

/// A product with each token's share, which is [sample, 1, token].
Value translate(Builder& out, const TokenPool& op, const Operands& in, const Value& mask) {
  const Value places = unsqueezed(out, token_places(out, in.input), {0, 1});
  Value counts = out.apply("GreaterOrEqual", {places, out.integer("skip", op.skip)});
  if (!mask.empty()) counts = out.apply("And", {counts, counted_items(out, mask)});
  const Value ones = out.cast(counts, DType::F32);
  const Value one = out.scalar("one", 1);
  Value shares;
  if (op.kind == TokenPoolKind::Mean) {
    const Value count = out.apply("ReduceSum", {ones, out.integers("axes", {2})});
    shares = out.apply("Div", {ones, out.apply("Clip", {count, one})});
  } else {
    const int64_t from_end = op.kind == TokenPoolKind::Last ? 1 : 0;
    const Value ranks = out.apply("CumSum", {ones, out.integer("axis", 2)}, {{"reverse", from_end}});
    shares = out.cast(out.apply("And", {counts, out.apply("Equal", {ranks, one})}), DType::F32);
  }
  return out.apply("Flatten", {out.apply("MatMul", {shares, in.input})}, {{"axis", 1}});
}

}  // namespace convoy::onnx_export
