#pragma once

#include "device/kernel.h"

namespace convoy::cpu {

/// What a Fusion does to each value of a result, in one call. Its arrays are laid out like the result.
struct Epilogue {
  const float* other = nullptr;  ///< is added
  const float* gate = nullptr;   ///< zeroes the value where it is not strictly between the bounds
  bool clamps = false;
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

  /// For the part of the result that starts here.
  Epilogue from(int64_t offset) const {
    Epilogue moved = *this;
    if (other != nullptr) moved.other += offset;
    if (gate != nullptr) moved.gate += offset;
    return moved;
  }
};

}  // namespace convoy::cpu
