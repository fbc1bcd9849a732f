#pragma once

#include <limits>

#include "graph/signature.h"

// The ops that work on each value by itself.

namespace convoy {

/// PyTorch's functions of these names. Gelu is the exact one. Scale, Clip and HardSigmoid are all "ramps": slope * x +
/// offset, clamped to [low, high]. A ramp's gradient is zero where its output is at a bound.
enum class ActivationKind : uint8_t {
  Relu,
  Elu,
  Tanh,
  Sigmoid,
  Gelu,
  GeluTanh,
  Silu,
  LeakyRelu,
  HardSwish,
  HardSigmoid,
  Clip,
  Scale,
};
constexpr EnumNames<ActivationKind, 12> kActivationNames{{"relu", "elu", "tanh", "sigmoid", "gelu", "gelu_tanh", "silu",
                                                          "leaky_relu", "hard_swish", "hard_sigmoid", "clip", "scale"}};

/// An activation function. `offset`, `low` and `high` apply only to ramps; see ActivationKind.
struct Activation : Weightless {
  ActivationKind kind = ActivationKind::Relu;
  float slope = 1;  ///< A ramp's slope, LeakyRelu's slope below zero, or Elu's alpha.
  float offset = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// Returns the activation with PyTorch's default settings.
  static Activation usual(ActivationKind kind);

  bool is_ramp() const {
    return is_one_of(kind, ActivationKind::HardSigmoid, ActivationKind::Clip, ActivationKind::Scale);
  }

  /// Whether the function never decreases.
  bool is_monotonic() const { return slope_source() == Role::Output && slope >= 0; }

  /// The tensor from which the backward pass computes the derivative. It is Role::Output where possible, so that the
  /// input need not be kept, and otherwise Role::Input.
  Role slope_source() const;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.Dropout. The mask is drawn again in the backward pass, not stored. Inference leaves the op out.
struct Dropout : Weightless {
  double rate = 0.5;

  /// Value `i` of a sample, in memory order, is kept if `key.with(position).bits32(i) >= threshold()`.
  uint32_t threshold() const { return static_cast<uint32_t>(rate * 0x1p32); }
  double gain() const { return 1 / (1 - rate); }

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass, true); }
};

}  // namespace convoy
