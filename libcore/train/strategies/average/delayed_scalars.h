#pragma once

#include <deque>
#include <vector>

#include "comm/allreduce/allreduce.h"
#include "comm/progress_thread.h"
#include "train/step/step_result.h"

namespace convoy {

/// Turns the results of steps that each rank takes alone into the job's. They are summed a window at a time in the
/// background, so that a rank which keeps two windows in hand does not wait. All ranks make the same calls.
class DelayedScalars {
 public:
  /// Collective.
  DelayedScalars(Communicator& ranks, int64_t window_steps);

  void push(StepResult own);

  /// Of the oldest step.
  StepResult pop();

  /// Waits for the sums that have begun, so that the ranks can part.
  void settle() { progress_thread_.await_all(); }

 private:
  struct Window {
    std::vector<StepResult> results;
    std::vector<double> sums;
    int64_t job = 0;  // 0 while it is being filled
    size_t taken = 0;
  };

  void send(Window& window);

  size_t window_steps_;
  Allreduce allreduce_;
  std::deque<Window> windows_;
  ProgressThread progress_thread_;
};

}  // namespace convoy
