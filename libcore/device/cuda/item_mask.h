#pragma once

#include "device/cuda/packs.h"

namespace convoy::cuda {

/// A kernel's Role::Other, as a mask with one value for each item or token. A mask stays in float if an embedding reads
/// it too. Without a mask, every item counts.
template <typename Value>
class ItemMask {
 public:
  explicit ItemMask(const KernelArgs& args)
      : narrow_(args.is_narrow(Role::Other) ? operand<Value>(args, Role::Other) : nullptr),
        floats_(args[Role::Other]) {}

  /// `item` is counted from the start of the call's first sample.
  CONVOY_KERNEL bool counts(Index item) const {
    return floats_ == nullptr || (narrow_ != nullptr ? widen(narrow_[item]) : floats_[item]) != 0;
  }

 private:
  const Value* narrow_;
  const float* floats_;
};

}  // namespace convoy::cuda
