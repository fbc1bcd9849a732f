#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/device.h"
#include "plan/split/work_split.h"

namespace convoy {

/// What the kernels need to know of the step that a micro-batch belongs to.
struct StepContext {
  RandomKey key;         ///< derived from the seed and the epoch
  float loss_scale = 1;  ///< multiplies each sample's gradient: the scale against underflow, over the batch's size
  const LiveStep* live = nullptr;  ///< see KernelArgs
};

/// The samples that a worker's kernels take at once.
struct MicroBatch {
  Range positions;            ///< the samples' positions in the epoch
  float* gradient = nullptr;  ///< a flat array in the device's memory, for a program that trains
  bool accumulate = false;    ///< add to `gradient`, rather than overwrite it
};

/// Runs a program with kernels and activations of its own. Each lane holds the activations of one micro-batch.
/// Construct and use a Worker on one thread. After construction, only a sparse prefix allocates memory.
class Worker {
 public:
  /// `device`, `program` and `weights` must outlive the Worker. `sample_counts` are the sizes that a micro-batch can
  /// have.
  Worker(const Device& device, const Program& program, float* weights, const std::vector<int64_t>& sample_counts,
         const WorkSplit& split);

  /// The size of a call's packed weights, and the number of parts that pack() fills one by one.
  int64_t packed_bytes(size_t call) const;
  int64_t packed_parts(size_t call) const;

  /// Tells a call where the process keeps its packed weights.
  void use_packed(size_t call, std::byte* packed) { steps_[call].args.packed = steps_[call].packed = packed; }
  void pack(size_t call, int64_t part);

  /// Selects the lane and the micro-batch on which run(), write(), read() and address() work.
  void select(int64_t lane, const MicroBatch& micro_batch);

  /// Sets the inputs of a program with a sparse prefix, in place of write(). The entries must stay valid until the
  /// forward and backward passes have run.
  void take_entries(const Entries* first) { entries_ = first; }

  /// `calls` must not cut a CallChain. Each call's time is added to its entry of `seconds`, unless that is empty.
  void run(Range calls, const StepContext& step_context, std::span<double> seconds = {});

  /// write() and read() copy the selected micro-batch's values to and from a tensor in the arena.
  void write(TensorId tensor, const float* source);
  void read(TensorId tensor, float* destination) const;

  /// The tensor's address in the selected lane.
  float* address(TensorId tensor) const { return address(tensor, 0, 0); }

 private:
  struct Step {
    std::unique_ptr<Kernel> kernel;  // null for a call of the sparse prefix
    KernelArgs args;
    std::byte* packed = nullptr;
  };

  /// The tensor's address for the piece that starts at `sample` of the micro-batch, in a chain whose pieces have up to
  /// `piece` samples.
  float* address(TensorId tensor, int64_t sample, int64_t piece) const;

  void run_call(int64_t call, Range samples, int64_t piece, const StepContext& step_context);
  void run_sparse_prefix(const Call& call);
  size_t values_of(TensorId tensor) const {
    return micro_batch_.positions.size() * program_.tensors[tensor].place.size();
  }

  const Device& device_;
  const Program& program_;
  float* weights_;
  WorkSplit split_;  // its micro_batch is the largest of the sample counts
  int64_t lane_ = 0;
  std::vector<Step> steps_;
  std::unique_ptr<SparsePrefixKernel> sparse_prefix_;
  const Entries* entries_ = nullptr;
  DeviceBuffer arena_;
  float* pieces_ = nullptr;
  DeviceBuffer discarded_;
  MicroBatch micro_batch_;
};

}  // namespace convoy
