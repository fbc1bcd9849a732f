#pragma once

#include <cstdint>

namespace convoy {

struct TrainSetup;

/// How a rank keeps an accelerator busy. Steps are sent, and their reports fetched, a window at a time.
struct QueuePlan {
  /// One is being filled, one is on the device, and one's reports are being taken.
  static constexpr int64_t kWindows = 3;

  int64_t window_steps = 1;  ///< the same on every rank
  int64_t step_samples = 0;  ///< the most that this rank has in a step
  bool is_resident = false;  ///< the whole data set lies on the device
  bool records = true;       ///< steps, to replay them

  /// The rows of the device's SampleTable.
  int64_t table_rows(int64_t data_samples) const {
    return is_resident ? data_samples : kWindows * window_steps * step_samples;
  }
};

/// The most samples that an accelerator with `own_bytes` free should take at once. It is at least 1.
int64_t affordable_micro_batch(const TrainSetup& setup, int64_t own_bytes);

/// For a plan whose rounds are set. Augmented samples differ in every epoch, so they cannot be resident.
QueuePlan plan_queue(const TrainSetup& setup, int64_t own_bytes, bool may_be_resident, bool records);

}  // namespace convoy
