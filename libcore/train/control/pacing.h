#pragma once

#include "train/config/train_setup.h"

// The guesses and the timings that a training run gives its Pacer.

namespace convoy {

/// `val` may be null.
Pacer make_pacer(const TrainOptions& options, int64_t saved_bytes, const Dataset* val);

/// Collective. What the ranks send each other before a save, by the time of a short sum.
double guess_gathering_seconds(const TrainSetup& setup, Communicator& ranks);

/// Times steps for the pacer in laps, since an accelerator reports on half of its depth at once.
class StepLaps {
 public:
  StepLaps(Pacer& pacer, int64_t depth, const TrainSetup& setup);

  /// A job's first step counts as a whole lap. On an accelerator it is mostly the libraries' start, which can take
  /// thousands of small steps' time. Where steps are dealt out, it counts as those that will run side by side.
  void add(double seconds, bool is_first, bool none_in_flight);

 private:
  Pacer& pacer_;
  int64_t length_;
  int64_t first_weight_;
  int64_t steps_ = 0;
  double seconds_ = 0;
};

}  // namespace convoy
