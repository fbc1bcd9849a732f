#pragma once

#include <optional>

#include "comm/allreduce/allreduce.h"
#include "train/step/compression/power_sgd.h"
#include "train/step/sync_settings.h"

namespace convoy {

/// Sums arrays over the ranks, compressed as --compress asks. The arrays are laid out like the gradient. What
/// compression drops from one sum, the residual, is added to the next (error feedback). The constructor, prepare() and
/// the sums are collective.
class Compressor {
 public:
  /// Opens a channel of its own. `layout` must outlive the Compressor.
  Compressor(Communicator& ranks, const SyncSettings& settings, const GradientLayout& layout, bool runs_in_background);

  /// Chooses the allreduce methods for `part` in advance, so that its first sum does not have to.
  void prepare(Range part);

  /// Sums `part` of `array` in place. `part` must hold whole tensors. Values past the gradient are summed exactly.
  void sum(float* array, Range part);

  /// Sums `values` in place, without compression.
  void sum_exactly(std::span<float> values) { allreduce_.sum(values, values); }

  /// The state for a checkpoint, except the residual.
  SyncState state();
  void restore(const SyncState& state);

  /// This rank's residual. Empty without compression.
  std::span<float> residual() { return residual_; }

  /// The bytes that sum() has passed to the allreduce so far.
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
