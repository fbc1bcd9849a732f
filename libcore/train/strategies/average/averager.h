#pragma once

#include <span>
#include <vector>

#include "comm/progress_thread.h"
#include "train/step/compression/compressor.h"
#include "train/strategies/average/averaging.h"

namespace convoy {

/// Keeps the ranks' weights close while each rank takes its own steps. The ranks share a copy of the weights, the
/// anchor, which moves by the mean of their changes. A rank goes on training while that mean is in flight, and then
/// adds the progress that it made meanwhile to the new anchor.
///
/// Weights here are the trained ones, laid out like the gradient. All ranks make the same calls.
class Averager {
 public:
  /// Collective. `layout` must outlive the Averager.
  Averager(Communicator& ranks, const SyncSettings& sync, const AveragingSettings& settings,
           const GradientLayout& layout);

  /// Sets the anchor to `weights`, which must be the same on all ranks.
  void reset(std::span<const float> weights);

  /// Starts an average in the background. land() must have been called for the previous average.
  void start(std::span<const float> weights);

  bool is_in_flight() const { return is_in_flight_; }

  /// Waits for the average, and applies it to `weights`.
  void land(std::span<float> weights);

  /// Waits for the exchange without applying it, so that the ranks can exit.
  void settle() { progress_thread_.await_all(); }

  /// The exact mean of the ranks' weights, including residuals and any average in flight. It does not affect training.
  /// The result is valid until the next call.
  std::span<const float> mean_of(std::span<const float> weights);

  /// Replaces the values by their mean over the ranks. Call it after mean_of().
  void take_mean(std::span<float> values);

  /// The state for a checkpoint. Call it after mean_of(), whose result every rank takes as its weights on resuming.
  SyncState state();
  void restore(SyncState state);

  int64_t bytes_sent() const;

 private:
  void take_change(std::span<const float> weights);
  void move_anchor();

  int ranks_;
  AveragingSettings settings_;
  Compressor compressor_;
  std::vector<float> anchor_;
  std::vector<float> base_;    // the weights from which this rank's change is measured
  std::vector<float> change_;  // this rank's change divided by the number of ranks, and then the sum
  std::vector<float> outer_velocity_;
  bool is_in_flight_ = false;
  int64_t bytes_of_means_ = 0;
  ProgressThread progress_thread_;
};

}  // namespace convoy
