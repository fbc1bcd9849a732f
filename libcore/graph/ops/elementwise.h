#pragma once

#include "graph/signature.h"

namespace convoy {

/// ELU has alpha 1, and GELU is the exact one.
enum class ActivationKind : uint8_t { Relu, Elu, Tanh, Sigmoid, Gelu };
constexpr EnumNames<ActivationKind, 5> kActivationNames{{"relu", "elu", "tanh", "sigmoid", "gelu"}};

struct Activation : Weightless {
  ActivationKind kind = ActivationKind::Relu;

  /// Whether it never falls. The slope of such a function follows from its output, so its input need not be kept.
  bool is_monotonic() const { return kind != ActivationKind::Gelu; }
  Role slope_source() const { return is_monotonic() ? Role::Output : Role::Input; }

  std::string describe() const { return kActivationNames.name(kind); }
  static Shape output_shape(const Shape& input) { return input; }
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
  static Signature signature(Pass pass);
};

}  // namespace convoy
