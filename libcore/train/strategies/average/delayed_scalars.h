#pragma once

#include <deque>
#include <vector>

#include "comm/allreduce/allreduce.h"
#include "comm/progress_thread.h"
#include "train/step/step_result.h"

namespace convoy {

/// Sums over the ranks the results of steps that each rank takes alone. A window of several steps is summed at a time,
/// in the background, so a rank that stays two windows ahead does not wait. All ranks make the same calls.
class DelayedScalars {
 public:
  /// Collective.
  DelayedScalars(Communicator& ranks, int64_t window_steps);

  void push(StepResult own);

  /// Returns the summed result of the oldest step, and waits for it if necessary.
  StepResult pop();

  /// Waits for the sums that have begun, so that the ranks can exit.
  void settle() { progress_thread_.await_all(); }

 private:
  struct Window {
    std::vector<StepResult> results;
    std::vector<double> sums;
    int64_t job = 0;  // the progress thread's job, or 0 while the window is being filled
    size_t taken = 0;
  };

  void send(Window& window);

  size_t window_steps_;
  Allreduce allreduce_;
  std::deque<Window> windows_;
  ProgressThread progress_thread_;
};

}  // namespace convoy
