#include <cmath>
#include <numbers>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

/// x * (1 + step) / 2. Opset 17 has no Gelu, and runtimes fuse its nodes again if they come in PyTorch's order.
Value gelu_of_step(Builder& out, const Value& x, const Value& step) {
  const Value gate = out.apply("Add", {step, out.scalar("one", 1)});
  const Value gated = out.apply("Mul", {x, gate});
  return out.apply("Mul", {gated, out.scalar("half", 0.5)});
}

Value exact_gelu(Builder& out, const Value& x) {
  const Value scaled = out.apply("Div", {x, out.scalar("sqrt_2", std::numbers::sqrt2_v<float>)});
  return gelu_of_step(out, x, out.apply("Erf", {scaled}));
}

Value tanh_gelu(Builder& out, const Value& x) {
  constexpr float kCubeFactor = 0.044715F;
  const auto slope = static_cast<float>(std::sqrt(2 / std::numbers::pi));
  const Value cube = out.apply("Mul", {x, out.apply("Mul", {x, x})});
  const Value sum = out.apply("Add", {x, out.apply("Mul", {out.scalar("cube_factor", kCubeFactor), cube})});
  return gelu_of_step(out, x, out.apply("Tanh", {out.apply("Mul", {out.scalar("slope", slope), sum})}));
}

Value ramp(Builder& out, const Activation& op, Value x) {
  if (op.kind == ActivationKind::HardSigmoid)
    return out.apply("HardSigmoid", {x}, {{"alpha", op.slope}, {"beta", op.offset}});
  if (op.slope != 1) x = out.apply("Mul", {x, out.scalar("slope", op.slope)});
  if (op.offset != 0) x = out.apply("Add", {x, out.scalar("offset", op.offset)});

  const Activation unbounded;
  Values inputs{x, op.low == unbounded.low ? "" : out.scalar("min", op.low),
                op.high == unbounded.high ? "" : out.scalar("max", op.high)};
  while (inputs.back().empty()) inputs.pop_back();
  return inputs.size() == 1 ? x : out.apply("Clip", inputs);
}

}  // namespace

Value translate(Builder& out, const Activation& op, const Operands& in) {
  using enum ActivationKind;
  const Value& x = in.input;
  switch (op.kind) {
    case Relu: return out.apply("Relu", {x});
    case Elu: return out.apply("Elu", {x}, {{"alpha", op.slope}});
    case Tanh: return out.apply("Tanh", {x});
    case Sigmoid: return out.apply("Sigmoid", {x});
    case Gelu: return exact_gelu(out, x);
    case GeluTanh: return tanh_gelu(out, x);
    case Silu: return out.apply("Mul", {x, out.apply("Sigmoid", {x})});
    case LeakyRelu: return out.apply("LeakyRelu", {x}, {{"alpha", op.slope}});
    case HardSwish: return out.apply("HardSwish", {x});
    case HardSigmoid:
    case Clip:
    case Scale: break;
  }
  return ramp(out, op, x);
}

}  // namespace convoy::onnx_export
