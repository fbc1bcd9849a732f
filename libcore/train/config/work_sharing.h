#pragma once

#include "job/placement/placement.h"
#include "runtime/device_choice.h"
#include "train/config/train_options.h"

namespace convoy {

struct TrainSetup;

/// How a rank keeps an accelerator busy. It queues steps, and fetches their reports, a window of several at a time.
struct QueuePlan {
  /// One window is being filled, one runs on the device, and one has reports that are being read.
  static constexpr int64_t kWindows = 3;

  int64_t window_steps = 1;  ///< the same on every rank
  int64_t step_samples = 0;  ///< the most samples that this rank has in a step
  bool is_resident = false;  ///< the whole data set lies on the device
  bool records = true;       ///< steps are recorded once, and then replayed

  /// The rows of the device's SampleTable.
  int64_t table_rows(int64_t data_samples) const {
    return is_resident ? data_samples : kWindows * window_steps * step_samples;
  }
};

/// Cuts a batch among ranks, accumulation steps and workers: sets the members from `batch_split` to `queue` of a
/// setup that has its program. Throws a usage Error if the batch is too small.
void share_work(TrainSetup& setup, const TrainOptions& options, const Placement& placement, const ChosenDevice& chosen);

}  // namespace convoy
