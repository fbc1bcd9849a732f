#pragma once

#include <optional>

#include "comm/allreduce/allreduce.h"
#include "train/step/compression/power_sgd.h"
#include "train/step/sync_settings.h"

namespace convoy {

/// Sums arrays that are laid out like the gradient, in as few bytes as the settings ask. What it leaves out of one sum
/// it adds to the next, so that nothing is lost for good. Making it, preparing and summing are collective.
class Compressor {
 public:
  /// Opens a channel. `layout` must outlive it.
  Compressor(Communicator& ranks, const SyncSettings& settings, const GradientLayout& layout, bool runs_in_background);

  /// Takes the choice of methods for this part out of its first sum.
  void prepare(Range part);

  /// `part` has whole tensors. It may run past the gradient's end, and what lies there is summed exactly.
  void sum(float* array, Range part);

  /// Without compression.
  void sum_exactly(std::span<float> values) { allreduce_.sum(values, values); }

  /// Without its residual.
  SyncState state();
  void restore(const SyncState& state);

  /// This rank's, or empty if nothing is lost.
  std::span<float> residual() { return residual_; }

  /// By sum().
  int64_t bytes_summed() const { return bytes_summed_; }

 private:
  Compression compression_;
  const GradientLayout& layout_;
  Allreduce allreduce_;
  std::vector<float> residual_;
  std::optional<PowerSgd> power_sgd_;
  int64_t bytes_summed_ = 0;
};

}  // namespace convoy
