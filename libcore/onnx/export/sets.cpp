// The ops for sets and sequences of items: embeddings, and pools that leave out the padding.

#include <limits>
#include <numeric>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

Integers item_axes(const Operands& in) {
  Integers axes(in.input_shape.size() - 1);
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

Value sum_of_items(Builder& out, const Value& values, const Operands& in) {
  return out.apply("ReduceSum", {values, out.integers("axes", item_axes(in))}, {{"keepdims", 0}});
}

}  // namespace

Value counted_items(Builder& out, const Value& mask) {
  return out.apply("Not", {out.apply("Equal", {mask, out.scalar("zero", 0)})});
}

/// ONNX's Gather counts a negative index from the end, and fails on one past the table. So those read row 0, which is
/// then cleared.
Value translate(Builder& out, const Embedding& op, const Operands& in) {
  const Value indices = in.input_shape.size() == 1 ? in.input : out.apply("Flatten", {in.input}, {{"axis", 1}});
  const Value zero = out.scalar("zero", 0);
  const Value end = out.scalar("categories", static_cast<float>(op.categories));
  const Value known =
      out.apply("And", {out.apply("GreaterOrEqual", {indices, zero}), out.apply("Less", {indices, end})});
  const Value places = out.cast(out.apply("Where", {known, indices, zero}), DType::I64);
  const Value rows = out.apply("Gather", {in.tensors.at(Role::Weight), places});
  const Value kept = out.apply("Where", {out.apply("Unsqueeze", {known, out.integers("axes", {2})}), rows, zero});
  return in.output_shape.size() == 1 ? reshaped(out, kept, in.output_shape) : kept;
}

Value translate(Builder& out, const MaskedAvgPool& /*op*/, const Operands& in, const Value& mask) {
  const Value counts = counted_items(out, mask);
  const Value sum = sum_of_items(out, out.apply("Where", {counts, in.input, out.scalar("zero", 0)}), in);
  const Value count = sum_of_items(out, out.cast(counts, DType::F32), in);
  return out.apply("Div", {sum, out.apply("Clip", {count, out.scalar("one", 1)})});
}

Value translate(Builder& out, const MaskedMaxPool& /*op*/, const Operands& in, const Value& mask) {
  const Value counts = counted_items(out, mask);
  const Value lowest = out.scalar("lowest", std::numeric_limits<float>::lowest());
  const Value largest = out.apply("ReduceMax", {out.apply("Where", {counts, in.input, lowest})},
                                  {{"axes", item_axes(in)}, {"keepdims", 0}});
  const Value has_items = counted_items(out, sum_of_items(out, out.cast(counts, DType::F32), in));
  return out.apply("Where", {has_items, largest, out.scalar("zero", 0)});
}

}  // namespace convoy::onnx_export
