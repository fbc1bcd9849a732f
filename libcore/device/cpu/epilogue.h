#pragma once

#include "device/kernel.h"

namespace convoy::cpu {

/// The element-wise part of a Fusion, bound to one call's tensors. `other` and `gate` are laid out like the result.
struct Epilogue {
  const float* other = nullptr;  ///< If not null, added to the result.
  /// If not null, the result is zeroed wherever `gate` is not strictly between the bounds.
  const float* gate = nullptr;
  bool clamps = false;  ///< Whether the result is clamped to [low, high].
  float low = 0;
  float high = 0;

  Epilogue() = default;
  Epilogue(const Fusion& fusion, Pass pass, const KernelArgs& args) {
    if (fusion.adds_other) other = args[Role::Other];
    if (!fusion.clamp) return;
    clamps = pass != Pass::BackwardData;
    if (!clamps) gate = args[Role::Input];
    low = fusion.clamp->kind == ActivationKind::Relu ? 0 : fusion.clamp->low;
    high = fusion.clamp->high;
  }

  /// The epilogue for the part of the result that starts at `offset`.
  Epilogue from(int64_t offset) const {
    Epilogue moved = *this;
    if (other != nullptr) moved.other += offset;
    if (gate != nullptr) moved.gate += offset;
    return moved;
  }
};

}  // namespace convoy::cpu
