#pragma once

#include <limits>

#include "graph/signature.h"

namespace convoy {

/// PyTorch's functions of these names. Gelu is the exact one. Scale, Clip and HardSigmoid are one function, a ramp:
/// slope * x + offset, clamped to [low, high], whose gradient is zero where its output is at a bound.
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

struct Activation : Weightless {
  ActivationKind kind = ActivationKind::Relu;
  float slope = 1;  ///< of a ramp; of LeakyRelu below zero; Elu's alpha
  float offset = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// With PyTorch's default settings.
  static Activation usual(ActivationKind kind);

  bool is_ramp() const {
    return is_one_of(kind, ActivationKind::HardSigmoid, ActivationKind::Clip, ActivationKind::Scale);
  }

  /// Whether it never falls.
  bool is_monotonic() const { return slope_source() == Role::Output && slope >= 0; }

  /// What its slope follows from. Where the output will do, the input need not be kept.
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
