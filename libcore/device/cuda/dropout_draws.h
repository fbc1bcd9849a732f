#pragma once

#include "device/cuda/kernels.h"
#include "device/cuda/launch.h"

namespace convoy::cuda {

/// Dropout's random choices in one call, for a kernel to take by value.
class DropoutDraws {
 public:
  DropoutDraws(const Dropout& op, const KernelArgs& args)
      : threshold_(op.threshold()),
        gain_(static_cast<float>(op.gain())),
        live_(args.live),
        key_(args.key),
        layer_key_(args.layer_key),
        first_position_(args.first_position) {}

  CONVOY_KERNEL RandomKey key_of(Index sample) const {
    const int64_t position = first_position_ + sample;
    return live_ == nullptr ? key_.with(position) : live_->key.with(layer_key_).with(live_->first_position + position);
  }

  /// The value times the gain if the draw keeps it, and otherwise 0.
  CONVOY_KERNEL float apply(float value, RandomKey key, Index draw) const {
    return threshold_ == 0 || key.bits32(draw) >= threshold_ ? value * gain_ : 0;
  }

 private:
  uint32_t threshold_;
  float gain_;
  const LiveStep* live_;
  RandomKey key_;
  uint64_t layer_key_;
  int64_t first_position_;
};

}  // namespace convoy::cuda
