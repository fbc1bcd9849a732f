#include <numeric>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

Attribute epsilon_attribute(double epsilon) { return {"epsilon", static_cast<float>(epsilon)}; }

/// A value for each channel, with axes of size 1 so that it is repeated over a sample's pixels.
Value over_pixels(Builder& out, const Value& channels, const Shape& sample) {
  if (sample.size() == 1) return channels;
  Integers axes(sample.size() - 1);
  std::iota(axes.begin(), axes.end(), 1);
  return out.apply("Unsqueeze", {channels, out.integers("axes", axes)});
}

/// Opset 17 has no RMSNormalization, and runtimes fuse these nodes into one again.
Value rms_normed(Builder& out, const LayerNorm& op, const Operands& in) {
  const Value squares = out.apply("Pow", {in.input, out.scalar("two", 2)});
  const Value mean = out.apply("ReduceMean", {squares}, {{"axes", Integers{-1}}});
  const Value sum = out.apply("Add", {mean, out.scalar("epsilon", static_cast<float>(op.epsilon))});
  const Value normal = out.apply("Div", {in.input, out.apply("Sqrt", {sum})});
  return op.affine ? out.apply("Mul", {normal, in.tensors.at(Role::Weight)}) : normal;
}

}  // namespace

Value translate(Builder& out, const BatchNorm& op, const Operands& in) {
  // ONNX's momentum is the share that the old statistics keep.
  return out.apply("BatchNormalization", in.all(),
                   {epsilon_attribute(op.epsilon), {"momentum", static_cast<float>(1 - op.momentum)}});
}

Value translate(Builder& out, const LayerNorm& op, const Operands& in) {
  if (!op.is_centred) return rms_normed(out, op, in);
  Values inputs = in.all();
  if (!op.affine) inputs.push_back(out.filled("ones", {in.input_shape[0]}, 1));
  return out.apply("LayerNormalization", inputs, {{"axis", -1}, epsilon_attribute(op.epsilon)});
}

/// Opset 17 has no GroupNormalization, so each group is made one channel of an instance norm.
Value translate(Builder& out, const GroupNorm& op, const Operands& in) {
  const Shape& sample = in.input_shape;
  const Values inputs{reshaped(out, in.input, {op.groups, element_count(sample) / op.groups}),
                      out.filled("ones", {op.groups}, 1), out.filled("zeros", {op.groups}, 0)};
  Value normal = reshaped(out, out.apply("InstanceNormalization", inputs, {epsilon_attribute(op.epsilon)}), sample);
  if (!op.affine) return normal;
  const Value scaled = out.apply("Mul", {normal, over_pixels(out, in.tensors.at(Role::Weight), sample)});
  return out.apply("Add", {scaled, over_pixels(out, in.tensors.at(Role::Bias), sample)});
}

}  // namespace convoy::onnx_export
