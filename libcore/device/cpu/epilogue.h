#pragma once

#include "device/cpu/values.h"

namespace convoy::cpu {

/// The element-wise part of a Fusion, bound to one call's tensors. `other` and `gate` have the result's layout and
/// type.
struct Epilogue {
  ConstValues other;    ///< If not null, added to the result.
  ConstValues gate;     ///< If not null, the result is zeroed wherever `gate` is not strictly between the bounds.
  bool clamps = false;  ///< Whether the result is clamped to [low, high].
  float low = 0;
  float high = 0;

  Epilogue() = default;
  Epilogue(const Fusion& fusion, Pass pass, const KernelArgs& args) {
    if (fusion.adds_other) other = operand(args, Role::Other);
    if (!fusion.clamp) return;
    clamps = pass != Pass::BackwardData;
    if (!clamps) gate = operand(args, Role::Input);
    const Activation clamp = with_stored_bounds(*fusion.clamp, gate.is_bf16());
    low = clamp.kind == ActivationKind::Relu ? 0 : clamp.low;
    high = clamp.high;
  }

  bool any() const { return other || gate || clamps; }

  /// The epilogue for the part of the result that starts at `offset`.
  Epilogue from(int64_t offset) const {
    Epilogue moved = *this;
    moved.other = other + offset;
    moved.gate = gate + offset;
    return moved;
  }
};

}  // namespace convoy::cpu
