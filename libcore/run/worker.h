#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/device.h"
#include "plan/plan.h"

namespace convoy {

/// What the kernels need to know of the step that a micro-batch belongs to.
struct StepContext {
  RandomKey key;  ///< of the seed and the epoch
  float loss_scale = 1;
  const LiveStep* live = nullptr;  ///< see KernelArgs
};

/// The samples that a worker's kernels take at once.
struct MicroBatch {
  Range positions;            ///< in the epoch
  float* gradient = nullptr;  ///< a flat array in the device's memory, for a plan that trains
  bool accumulate = false;    ///< add to what is there
};

/// Runs a plan with kernels and activations of its own. Each of its lanes holds a micro-batch. Make it and
/// use it on one thread. After construction it allocates nothing.
class Worker {
 public:
  /// `device`, `plan` and `weights` must outlive it.
  Worker(const Device& device, const Plan& plan, float* weights, const std::vector<int64_t>& sample_counts,
         int64_t lanes);

  int64_t packed_bytes(size_t call) const { return steps_[call].kernel->packed_bytes(); }

  /// Tells a call where the process keeps its packed weights.
  void use_packed(size_t call, std::byte* packed) { steps_[call].args.packed = steps_[call].packed = packed; }
  void pack(size_t call);

  /// Turns to the micro-batch in this lane, for the calls below.
  void select(int64_t lane, const MicroBatch& micro_batch);

  void run(Range calls, const StepContext& context);

  /// The same, and adds each call's time to its entry of `seconds`.
  void run_timed(Range calls, const StepContext& context, std::span<double> seconds);

  /// Copy the micro-batch's values of a tensor in the arena.
  void write(TensorId tensor, const float* source);
  void read(TensorId tensor, float* destination) const;

  /// In the selected lane.
  float* address(TensorId tensor) const;

 private:
  struct Step {
    std::unique_ptr<Kernel> kernel;
    KernelArgs args;
    std::byte* packed = nullptr;
  };

  size_t values_of(TensorId tensor) const { return micro_batch_.positions.size() * plan_.tensors[tensor].place.size(); }

  const Device& device_;
  const Plan& plan_;
  float* weights_;
  int64_t capacity_;
  int64_t lane_ = 0;
  std::vector<Step> steps_;
  DeviceBuffer arena_;
  DeviceBuffer discarded_;
  MicroBatch micro_batch_;
};

}  // namespace convoy
