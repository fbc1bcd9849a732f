#pragma once

#include <cstdint>
#include <string>

#include "base/shape.h"

namespace convoy {

/// A length of training, in epochs or in steps.
struct Interval {
  int64_t count = 1;
  bool in_epochs = true;
};

/// Parses "5epochs" or "500steps"; a bare number is epochs. Throws a usage Error that names `option`.
Interval parse_interval(const std::string& text, const std::string& option, int64_t least = 1);

/// Which samples each step takes. It knows nothing of ranks. Steps and epochs count from 0 here.
class Timetable {
 public:
  Timetable(int64_t samples, int64_t batch_size, Interval length);

  int64_t steps() const { return steps_; }
  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t epochs() const { return ceil_div(steps_, steps_per_epoch_); }
  int64_t steps_in(Interval interval) const;

  int64_t epoch_of(int64_t step) const { return step / steps_per_epoch_; }

  /// The steps of an epoch; the last epoch may be cut short.
  Range steps_of(int64_t epoch) const;

  /// A step's positions in its epoch. An epoch's last batch may be short.
  Range batch_of(int64_t step) const;

  /// Over the first `steps` steps, and over the whole run.
  int64_t samples_in(int64_t steps) const;
  int64_t samples() const { return samples_in(steps_); }

 private:
  int64_t samples_;
  int64_t batch_size_;
  int64_t steps_per_epoch_;
  int64_t steps_;
};

}  // namespace convoy
