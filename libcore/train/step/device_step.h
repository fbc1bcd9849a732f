#pragma once

#include <map>
#include <memory>

#include "comm/device_communicator.h"
#include "device/accelerator.h"
#include "runtime/executor.h"
#include "train/config/train_setup.h"

namespace convoy {

/// A whole training step on an accelerator, which queues each instruction of the StepPlan. It reads a StepParams and
/// writes a StepReport, and needs no host between.
class DeviceStep {
 public:
  /// The arguments must outlive the step. `device_comm` is null on one rank. `arrays.gradient` is ignored.
  DeviceStep(ExecutionContext& context, const TrainSetup& setup, DeviceCommunicator* device_comm, SampleTable table,
             const UpdateArrays& arrays);

  /// The size of one StepParams and the row numbers that follow it.
  int64_t params_bytes() const { return params_bytes_; }

  /// Call it only while the device is idle.
  void set_scale(const LossScale& scale);

  /// Queues a window of steps, with batches of these sizes. `step_params` and `reports` are pinned memory.
  void queue(std::span<const int64_t> batch_sizes, const std::byte* step_params, std::byte* reports);

  /// The bytes that the steps so far have summed over the ranks.
  int64_t bytes_summed() const { return bytes_summed_; }

 private:
  /// The step for one size of batch.
  struct Variant {
    bool has_run = false;
    int64_t bytes_summed = 0;
    std::unique_ptr<CapturedGraph> recording;
  };

  StepState* state() const { return reinterpret_cast<StepState*>(state_.bytes()); }
  float* gradient() const { return gradient_.nodes()[0]; }
  StepScalars* scalars() const { return reinterpret_cast<StepScalars*>(gradient() + setup_.program.gradient_values); }
  float* measured() const { return gradient() + setup_.program.gradient_values + kStepScalarCount; }

  void queue_step(int64_t batch_size);
  void run_step(Range batch);
  void load(Range share, int64_t samples_before);
  void sync_norm(const BatchNormSync& norm_sync, Range batch, int64_t accum_step);
  void exchange(Range bucket, bool has_samples);
  void update(Range batch);

  /// Makes the second queue wait for all that is in the first.
  void follow(Queue first, Queue second);

  const Accelerator& device_;
  const StepKernels& kernels_;
  const TrainSetup& setup_;
  DeviceCommunicator* device_comm_;
  SampleTable table_;
  UpdateArrays arrays_;
  int64_t measured_values_;
  GradientTree gradient_;  // one array, followed by the StepScalars, and then by batch norm's statistics
  Executor executor_;
  std::vector<int64_t> measured_at_;  // each batch norm's offset in measured()
  int64_t params_bytes_;
  DeviceBuffer state_;
  DeviceBuffer step_params_;
  DeviceBuffer reports_;
  DeviceBuffer partials_;
  DeviceBuffer group_sums_;
  DeviceBuffer running_values_;
  std::unique_ptr<DeviceEvent> marker_;
  std::map<int64_t, Variant> variants_;
  int64_t step_bytes_ = 0;
  int64_t bytes_summed_ = 0;
};

}  // namespace convoy
