#include <algorithm>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

/// `axes` are those of a sample.
Value transposed(Builder& out, const Value& batch, Integers axes) {
  if (std::ranges::is_sorted(axes)) return batch;
  for (int64_t& axis : axes) ++axis;
  return out.apply("Transpose", {batch}, {{"perm", with_batch(0, axes)}});
}

Value rotated(Builder& out, const Value& batch, size_t axes, size_t new_first) {
  Integers order(axes);
  for (size_t i = 0; i < axes; ++i) order[i] = static_cast<int64_t>((new_first + i) % axes);
  return transposed(out, batch, order);
}

/// Circular padding along one axis of a sample, which opset 17's Pad lacks.
Value wrapped(Builder& out, const Value& batch, const Pad& op, const Shape& sample, int64_t axis) {
  const int64_t size = sample[axis];
  const auto slice = [&](int64_t begin, int64_t end) {
    return out.apply("Slice", {batch, out.integers("starts", {begin}), out.integers("ends", {end}),
                               out.integers("axes", {axis + 1})});
  };
  Integers repeats(sample.size() + 1, 1);
  repeats[axis + 1] += op.before[axis] / size + op.after[axis] / size;

  Values pieces;
  if (op.before[axis] % size > 0) pieces.push_back(slice(size - op.before[axis] % size, size));
  pieces.push_back(repeats[axis + 1] == 1 ? batch : out.apply("Tile", {batch, out.integers("repeats", repeats)}));
  if (op.after[axis] % size > 0) pieces.push_back(slice(0, op.after[axis] % size));
  if (pieces.size() == 1) return pieces[0];
  return out.apply("Concat", pieces, {{"axis", axis + 1}});
}

}  // namespace

Value reshaped(Builder& out, const Value& batch, const Shape& sample) {
  constexpr int64_t kSizeOfInput = 0;
  return out.apply("Reshape", {batch, out.integers("shape", with_batch(kSizeOfInput, sample))});
}

Value to_channels_last(Builder& out, const Value& batch, size_t axes) { return rotated(out, batch, axes, 1); }

Value to_channels_first(Builder& out, const Value& batch, size_t axes) { return rotated(out, batch, axes, axes - 1); }

Value translate(Builder& out, const Flatten& op, const Operands& in) {
  const Value ordered = op.channels_last ? to_channels_last(out, in.input, in.input_shape.size()) : in.input;
  return out.apply("Flatten", {ordered}, {{"axis", 1}});
}

Value translate(Builder& out, const Reshape& /*op*/, const Operands& in) {
  return reshaped(out, in.input, in.output_shape);
}

Value translate(Builder& out, const Transpose& op, const Operands& in) { return transposed(out, in.input, op.axes); }

Value translate(Builder& out, const Pad& op, const Operands& in) {
  if (op.mode == PadMode::Circular) {
    Value batch = in.input;
    for (int64_t axis = 0; axis < std::ssize(in.input_shape); ++axis)
      batch = wrapped(out, batch, op, in.input_shape, axis);
    return batch;
  }
  Integers amounts = with_batch(0, op.before);
  for (const int64_t amount : with_batch(0, op.after)) amounts.push_back(amount);
  Values inputs{in.input, out.integers("pads", amounts)};
  // ONNX Runtime folds padding of +0 into a MaxPool that follows, whose own padding is not zeros. It leaves -0 alone.
  if (op.mode == PadMode::Constant) inputs.push_back(out.scalar("value", op.value == 0 ? -0.0F : op.value));
  return out.apply("Pad", inputs, {{"mode", op.mode == PadMode::Replicate ? "edge" : kPadModeNames.name(op.mode)}});
}

}  // namespace convoy::onnx_export
