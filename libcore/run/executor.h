#pragma once

#include <memory>
#include <vector>

#include "base/team.h"
#include "data/loader.h"
#include "plan/work_split.h"
#include "run/worker.h"

namespace convoy {

/// What the workers of one process share.
struct Workshop {
  Workshop(const Device& device, const WorkSplit& split, bool spin, std::span<const float> initial_weights);

  const Device& device;
  Team team;  ///< a member for each worker
  DeviceBuffer weights;
};

/// Runs one plan on all the workers of a process, a round at a time.
class Executor {
 public:
  /// `workshop` must outlive it. `shares` are the sizes of share that will be cut into rounds by `split`.
  Executor(Workshop& workshop, Plan plan, const WorkSplit& split, const std::vector<int64_t>& shares,
           int64_t spare_gradient_values = 0);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Plan& plan() const { return plan_; }
  const WorkSplit& split() const { return split_; }

  /// Call whenever the weights have changed.
  void pack_weights();

  /// Runs a segment on a round. A round's segments are run in order, and after the last, losses() is the round's.
  void run(const Segment& segment, const Batch& round, const StepContext& context);

  std::span<const float> losses() const { return std::span(losses_).first(samples_); }

  /// Empty for a training plan.
  std::span<const float> outputs() const { return std::span(outputs_).first(samples_ * output_values_); }

  float* gradient(int worker) const { return workers_[worker]->gradient(); }

 private:
  Workshop& workshop_;
  Plan plan_;
  WorkSplit split_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::pair<size_t, DeviceBuffer>> packed_;  // by call
  int64_t output_values_;
  int64_t samples_ = 0;
  std::vector<float> losses_;
  std::vector<float> outputs_;
};

}  // namespace convoy
