#pragma once

#include <span>
#include <string>

#include "train/config/train_setup.h"

namespace convoy {

/// Warns once if a rank spends over a third of its time waiting for others, and says what would help.
class WaitMonitor {
 public:
  WaitMonitor(const TrainSetup& setup, bool spans_hosts) : setup_(setup), spans_hosts_(spans_hosts) {}

  /// Collective. Call it for every step of the job except the first. The ranks compare their waiting at intervals that
  /// double, and after the last step.
  void add_step(double seconds, double waited, bool is_last, Communicator& ranks);

  /// Adds time spent in Strategy::gather_weights(). It counts as waiting in the next step.
  void add_gathering(double seconds) { uncounted_ += seconds; }

  /// The share of this rank's step time that it spent waiting.
  double share() const { return seconds_ > 0 ? waited_ / seconds_ : 0; }

 private:
  std::string warning(std::span<const double> shares) const;

  const TrainSetup& setup_;
  bool spans_hosts_;
  int64_t steps_ = 0;
  double seconds_ = 0;
  double waited_ = 0;
  double gathering_ = 0;  // the part of waited_ from add_gathering()
  double uncounted_ = 0;
  bool has_warned_ = false;
};

}  // namespace convoy
