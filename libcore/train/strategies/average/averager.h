#pragma once

#include <span>
#include <vector>

#include "comm/progress_thread.h"
#include "train/step/compression/compressor.h"
#include "train/strategies/average/averaging.h"

namespace convoy {

/// Keeps the ranks' weights together while each takes steps of its own. They share an anchor, which moves by the mean
/// of their changes. A rank goes on training while that mean is on its way, and then carries what it has done meanwhile
/// over to the new anchor.
///
/// Weights here are the trained ones, laid out like the gradient. All ranks make the same calls.
class Averager {
 public:
  /// Collective. `layout` must outlive it.
  Averager(Communicator& ranks, const SyncSettings& sync, const AveragingSettings& settings,
           const GradientLayout& layout);

  /// Anchors it at weights that all ranks have.
  void reset(std::span<const float> weights);

  /// Returns at once. The last average must have landed.
  void start(std::span<const float> weights);

  bool is_in_flight() const { return is_in_flight_; }

  /// Waits for the average, and moves the weights.
  void land(std::span<float> weights);

  /// Waits for the exchange alone, so that the ranks can part.
  void settle() { progress_thread_.await_all(); }

  /// The exact mean of the ranks' weights, with all that is in flight or in residuals. It changes nothing about the
  /// training, and is valid until the next call.
  std::span<const float> mean_of(std::span<const float> weights);

  /// Replaces the values by their mean over the ranks. Call it after mean_of().
  void take_mean(std::span<float> values);

  /// After mean_of(), with which as every rank's weights it resumes.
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
  std::vector<float> base_;    // from which this rank's change counts
  std::vector<float> change_;  // over the number of ranks, and then summed
  std::vector<float> outer_velocity_;
  bool is_in_flight_ = false;
  int64_t bytes_of_means_ = 0;
  ProgressThread progress_thread_;
};

}  // namespace convoy
