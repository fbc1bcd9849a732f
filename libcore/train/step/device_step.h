#pragma once

#include <map>
#include <memory>

#include "comm/device_link.h"
#include "device/accelerator.h"
#include "train/config/training_plan.h"

namespace convoy {

/// A whole training step on an accelerator, from its order to its report, with nothing for the host to do between.
class DeviceStep {
 public:
  /// All the arguments must outlive it. `link` is null on one rank. `arrays` lacks only the gradient.
  DeviceStep(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link, const SampleTable& table,
             const UpdateArrays& arrays);

  /// Of a StepOrder with its rows.
  int64_t order_bytes() const { return order_bytes_; }

  /// Only while the device is idle.
  void set_scale(const LossScale& scale);

  /// Queues a window of steps, with batches of these sizes. `orders` and `reports` are pinned memory.
  void queue(std::span<const int64_t> batch_sizes, const std::byte* orders, std::byte* reports);

  /// The bytes that the steps so far have summed over the ranks.
  int64_t bytes_summed() const { return bytes_summed_; }

 private:
  /// The step for one size of batch.
  struct Variant {
    bool has_run = false;
    int64_t bytes_summed = 0;
    std::unique_ptr<Recording> recording;
  };

  StepState* state() const { return reinterpret_cast<StepState*>(state_.bytes()); }
  Tally* tally() const { return reinterpret_cast<Tally*>(gradient_.floats() + plan_.plan.gradient_values); }
  float* measured() const { return gradient_.floats() + plan_.plan.gradient_values + kTallyValues; }

  void queue_step(int64_t batch_size);
  void run_step(Range batch);
  void run_round(Range batch, int64_t round, int64_t samples_before);
  void pool(const Pooling& pooling, Range batch, int64_t round);
  void exchange(Range bucket, bool has_samples);
  void update(Range batch);

  /// Makes the second queue wait for all that is in the first.
  void follow(Queue first, Queue second);

  const Accelerator& device_;
  const StepKernels& kernels_;
  const TrainingPlan& plan_;
  DeviceLink* link_;
  SampleTable table_;
  UpdateArrays arrays_;
  Executor executor_;
  std::vector<int64_t> measured_at_;  // by norm
  int64_t measured_values_ = 0;
  int64_t order_bytes_;
  DeviceBuffer gradient_;  // then the tally, then what the batch norms measured
  DeviceBuffer state_;
  DeviceBuffer orders_;
  DeviceBuffer reports_;
  DeviceBuffer partials_;
  DeviceBuffer group_sums_;
  DeviceBuffer running_values_;
  DeviceBuffer class_weights_;
  std::unique_ptr<Marker> marker_;
  std::map<int64_t, Variant> variants_;
  int64_t step_bytes_ = 0;
  int64_t bytes_summed_ = 0;
};

}  // namespace convoy
