#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "device/device.h"
#include "plan/split/work_split.h"

namespace convoy {

/// What the kernels need to know of the step that their samples belong to.
struct StepContext {
  RandomKey key;         ///< derived from the seed and the epoch
  float loss_scale = 1;  ///< multiplies each sample's gradient: the scale against underflow, over the batch's size
  const LiveStep* live = nullptr;                   ///< see KernelArgs
  const std::atomic<bool>* is_cancelled = nullptr;  ///< once it is set, no further task begins
};

/// What one kernel call works on. Samples count from the start of the lane.
struct Task {
  const StepContext* step = nullptr;
  float* lane = nullptr;             ///< the lane's part of the arena
  int64_t first_position = 0;        ///< the position in the epoch of the lane's first sample
  const Entries* entries = nullptr;  ///< the lane's samples, for a sparse prefix
  Range piece;                       ///< the samples that Space::Piece holds
  Range samples;                     ///< the samples of this call, within the piece
  int64_t kept_slot = 0;             ///< where a prefix of sparse images keeps the piece between its passes
  /// If sequences are packed: the first token of each of the lane's samples, and then the end of the last.
  std::span<const int64_t> token_starts;
  Range tokens;  ///< for a kernel on tokens, those of `samples` to take, counted from their first; empty for all

  /// The index in the lane of a sample's first row for the kernel of `call`: of its first token, or of itself.
  int64_t first_row(const Call& call, int64_t sample) const {
    return call.tokens == 0 ? sample : call.packed_share ? token_starts[sample] : sample * call.tokens;
  }

  Range channels;  ///< these four are as in KernelArgs
  std::span<const int64_t> leaves;
  std::array<float*, 2> gradients{};  ///< of the weight and of the bias
  bool accumulate = false;
};

/// The bytes of `tensor` before a sample's values.
inline int64_t bytes_before(const ProgramTensor& tensor, int64_t sample, std::span<const int64_t> token_starts) {
  if (tensor.packed_tokens == 0) return sample * tensor.sample_bytes();
  return token_starts[sample] * (tensor.sample_bytes() / tensor.packed_tokens);
}

/// The index in Task::gradients for a role.
inline size_t gradient_index(Role role) { return role == Role::WeightGradient ? 0 : 1; }

/// One thread's kernels, with their scratch memory and Space::Piece. Construct and use a Worker on one thread. After
/// construction, only a sparse prefix allocates memory.
class Worker {
 public:
  /// All arguments must outlive the Worker.
  Worker(const Device& device, const Program& program, float* weights, const WorkSplit& split);

  /// The size of a call's packed weights, and the number of parts that pack() fills one by one.
  int64_t packed_bytes(size_t call) const;
  int64_t packed_parts(size_t call) const;

  /// Tells a call where the process keeps its packed weights.
  void use_packed(size_t call, std::byte* packed) { steps_[call].args.packed = steps_[call].packed = packed; }
  void pack(size_t call, int64_t part);

  /// For the backward pass of sparse images, the first of `task.gradients` is where all the prefix's gradients start.
  void run(int64_t call, const Task& task);

 private:
  struct Step {
    std::unique_ptr<Kernel> kernel;  // null for a call that sparse_prefix_ runs
    KernelArgs args;
    std::byte* packed = nullptr;
    int64_t piece = 0;  // the samples that Space::Piece has room for
  };

  void* address(const Operand& operand, const Task& task, int64_t piece) const;
  void run_sparse_prefix(int64_t call, const Task& task);

  const Device& device_;
  const Program& program_;
  float* weights_;
  int64_t lane_samples_;
  std::vector<Step> steps_;
  std::unique_ptr<SparsePrefixKernel> sparse_prefix_;
  std::vector<float> prefix_floats_;  // its output or output gradient, if the program keeps that in 16 bits
  DeviceBuffer memory_;               // Space::Piece, and then the kernels' scratch
  DeviceBuffer discarded_;
};

}  // namespace convoy
