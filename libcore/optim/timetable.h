#pragma once

#include <cstdint>
#include <optional>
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

/// One of `count` equal portions, with `index` from 0: "2/5" on the command line is {1, 5}.
struct Portion {
  int64_t index = 0;
  int64_t count = 1;

  std::string text() const { return std::to_string(index + 1) + '/' + std::to_string(count); }
};

/// Parses "I/N"; nullopt gives the whole, 1/1. Throws a usage Error that names `option`.
Portion parse_portion(const std::optional<std::string>& text, const std::string& option);

/// Maps each step to its epoch and to its batch's positions in that epoch's sample order. It does not depend on the
/// number of ranks. Steps and epochs count from 0 here.
class Timetable {
 public:
  /// `part` and `round` are for a run in parts; see convoy-parts(7). The run takes `part` of each epoch's positions,
  /// and `round` of the steps that `length` then gives. Throws a usage Error if either portion is empty.
  Timetable(int64_t samples, int64_t batch_size, Interval length, Portion part = {}, Portion round = {});

  /// The run takes the steps [first_step(), steps()). Both count from the start of the first round.
  int64_t first_step() const { return steps_.begin; }
  int64_t steps() const { return steps_.end; }

  /// The steps of all rounds together, which the learning rate schedule spans.
  int64_t scheduled_steps() const { return scheduled_steps_; }

  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t epochs() const { return ceil_div(scheduled_steps_, steps_per_epoch_); }
  int64_t steps_in(Interval interval) const;

  int64_t epoch_of(int64_t step) const { return step / steps_per_epoch_; }

  /// The steps of an epoch; the last epoch may be cut short.
  Range steps_of(int64_t epoch) const;

  /// The positions in each epoch that this run takes.
  Range positions() const { return positions_; }

  /// A step's positions in its epoch. An epoch's last batch may be short.
  Range batch_of(int64_t step) const;

  /// The samples from first_step() up to step `steps`. samples() counts up to the run's end.
  int64_t samples_in(int64_t steps) const { return samples_before(steps) - samples_before(steps_.begin); }
  int64_t samples() const { return samples_in(steps_.end); }

 private:
  int64_t samples_before(int64_t step) const;

  Range positions_;
  int64_t batch_size_;
  int64_t steps_per_epoch_;
  int64_t scheduled_steps_;
  Range steps_;
};

}  // namespace convoy
