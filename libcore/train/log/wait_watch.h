#pragma once

#include <span>
#include <string>

#include "train/config/train_setup.h"

namespace convoy {

/// Says once that the ranks spend over a third of their steps waiting, and what would help.
class WaitWatch {
 public:
  WaitWatch(const TrainSetup& setup, bool spans_hosts) : setup_(setup), spans_hosts_(spans_hosts) {}

  /// Collective, for every step of the job but its first. The ranks compare notes ever more seldom, and after the last.
  void add_step(double seconds, double waited, bool is_last, Communicator& ranks);

  /// The time that replicas which differ have taken to agree on a model. It counts with the next step.
  void add_gathering(double seconds) { uncounted_ += seconds; }

  /// Of this rank's steps.
  double share() const { return seconds_ > 0 ? waited_ / seconds_ : 0; }

 private:
  std::string warning(std::span<const double> shares) const;

  const TrainSetup& setup_;
  bool spans_hosts_;
  int64_t steps_ = 0;
  double seconds_ = 0;
  double waited_ = 0;
  double gathering_ = 0;  // of that
  double uncounted_ = 0;
  bool has_warned_ = false;
};

}  // namespace convoy
