#include "graph/ops/elementwise.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"

namespace convoy {

Activation Activation::usual(ActivationKind kind) {
  if (kind == ActivationKind::LeakyRelu) return {.kind = kind, .slope = 0.01F};
  if (kind == ActivationKind::HardSigmoid) return {.kind = kind, .slope = 1.0F / 6, .offset = 0.5, .low = 0, .high = 1};
  return {.kind = kind};
}

Role Activation::slope_source() const {
  using enum ActivationKind;
  return kind == Gelu || kind == GeluTanh || kind == Silu || kind == HardSwish ? Role::Input : Role::Output;
}

std::string Activation::describe() const {
  std::string name = kActivationNames.name(kind);
  if (kind == ActivationKind::Clip) return fmt::format("{} {} to {}", name, low, high);
  if (offset != usual(kind).offset) return fmt::format("{} {} offset {}", name, slope, offset);
  return slope == usual(kind).slope ? name : fmt::format("{} {}", name, slope);
}

Shape Activation::output_shape(const Shape& input) const {
  if (!std::isfinite(slope) || !std::isfinite(offset)) throw Error("its settings must be finite");
  if (slope < 0 && !is_ramp()) throw Error("its slope or alpha may not be negative");
  if (low <= high) return input;
  throw Error("its min must be at most its max");
}

Signature Activation::signature(Pass pass) const {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient, slope_source()}, {Role::InputGradient}, true};
  return {{Role::Input}, {Role::Output}, true};
}

std::string Dropout::describe() const { return fmt::format("dropout {}", rate); }

Shape Dropout::output_shape(const Shape& input) const {
  if (rate >= 0 && rate < 1) return input;
  throw Error("its rate must be at least 0 and below 1");
}

}  // namespace convoy
