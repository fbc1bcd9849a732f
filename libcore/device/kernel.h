#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/entries.h"
#include "base/random.h"
#include "graph/fusion.h"

namespace convoy {

/// Describes the kernel to make for one pass of one op: everything that is known before the first step. If the op has a
/// Window, its form must be Plane.
struct KernelSpec {
  Op op;
  Pass pass = Pass::Inference;
  Shape input;  ///< The shape of one sample's input.
  /// The sizes of the leaves or pieces that the kernel will be run on. On the host, only a weight gradient needs every
  /// size, and other passes take any size up to the largest.
  std::vector<int64_t> sample_counts;
  bool sparse_gradient = false;  ///< A hint for a backward pass that most of the output gradient will be zeros.
  Shape other;                   ///< The shape of one sample of a Join's second input.
  Fusion fusion;                 ///< Must be empty unless Device::fuses().
  bool allows_winograd = true;
  /// The samples for which an algorithm is chosen, if not the most of `sample_counts`. Algorithms round differently, so
  /// this must not depend on the ranks or threads.
  int64_t usual_samples = 0;
  bool sums_leaves = false;  ///< Whether a weight gradient may be given up to KernelCut::most_leaves at once.
  bool is_bf16 = false;      ///< Whether activations are stored as bf16. The CPU device sets this itself.
  bool is_by_token = false;  ///< Whether the samples are the tokens of sequences, and so are many.
  std::string algorithm;     ///< For tests: the name of the algorithm to use. Empty lets the device choose.

  Shape output() const { return output_shape(op, input, other); }
};

inline int64_t most_samples(const KernelSpec& spec) {
  return *std::max_element(spec.sample_counts.begin(), spec.sample_counts.end());
}

constexpr int64_t kMostSmallLeaves = 64;

/// How a kernel's work can be cut into tasks. No cut changes a bit of the result.
struct KernelCut {
  int64_t tile_grain = 0;     ///< KernelArgs::channels may start at any multiple of this. 0 if it must stay empty.
  int64_t least_samples = 1;  ///< With fewer samples, a task spends too much of its time on reading the weights.
  int64_t sample_grain = 1;   ///< Samples are best taken in multiples of this.
  int64_t most_leaves = 1;    ///< For a weight gradient; a power of two.
  bool adds_once = false;     ///< Whether KernelArgs::accumulate adds the finished gradient in a single addition.
  /// Up to kMostSmallLeaves that have no more samples than this in all may be given at once, and are added once, even
  /// where leaves of the largest size could not.
  int64_t most_samples = 0;
};

/// Whether the window covers exactly the whole input, as in global pooling.
inline bool is_whole_image(const Window& window, const KernelSpec& spec) {
  return window.kernel == Window::Pair{spec.input[1], spec.input[2]} && window.padding == Window::Pair{0, 0} &&
         window.dilation == Window::Pair{1, 1} && pixel_count(spec.output()) == 1;
}

/// The tensor that a pass reads, and the one that it writes, for ops that map one tensor to another in each direction.
inline Role source_role(Pass pass) { return pass == Pass::BackwardData ? Role::OutputGradient : Role::Input; }
inline Role destination_role(Pass pass) { return pass == Pass::BackwardData ? Role::InputGradient : Role::Output; }

/// The values that change from step to step. A recorded step (see CapturedGraph) reads them from the device's memory.
struct LiveStep {
  RandomKey key;               ///< Derived from the seed and the epoch.
  int64_t first_position = 0;  ///< The position in the epoch of the batch's first sample.
  float loss_scale = 1;
};

/// The arguments of one kernel call. All pointers point into the device's memory.
struct KernelArgs {
  std::array<void*, kRoleCount> operands{};  ///< Indexed by Role. Null for roles that the signature does not name.
  std::bitset<kRoleCount> narrow_roles;      ///< The operands that have 16 bits; see ProgramTensor::is_narrow.
  std::byte* scratch = nullptr;              ///< At least Kernel::scratch_bytes().
  const std::byte* packed = nullptr;         ///< The weights as Kernel::pack() wrote them.

  int64_t samples = 0;
  int64_t first_position = 0;  ///< The position in the epoch of the first sample.
  RandomKey key;               ///< Derived from the seed, the epoch and the layer.
  float loss_scale = 1;
  bool accumulate = false;  ///< Whether to add to the parameters' gradients, rather than overwrite them.

  /// The tile of the result's channels to compute, or empty for all; see KernelCut. In Pass::BackwardWeights these are
  /// the op's output channels, and the gradients of the weight and the bias point at the tile's first channel.
  Range channels;
  /// For a weight gradient over several leaves: each leaf's first sample, and then the end of the last. Each leaf is
  /// summed by itself, and the leaves, whose number is a power of two, are added in the order of a SumTree.
  std::span<const int64_t> leaves;
  /// If the sequences are packed end to end: each sample's first token, and then the end of the last. Only differences
  /// count. No token is then masked. Only a device that fuses is given these.
  std::span<const int64_t> token_starts;
  const Entries* entries = nullptr;  ///< The samples, in place of Role::Input, for a kernel on sparse rows.

  /// Set only on an Accelerator, for a step that may be replayed. The kernel then uses `live->key.with(layer_key)` as
  /// its key, adds `live->first_position` to `first_position`, and multiplies the two loss scales.
  const LiveStep* live = nullptr;
  uint64_t layer_key = 0;

  Range tile(int64_t all_channels) const { return channels.empty() ? Range{0, all_channels} : channels; }
  int64_t leaf_count() const { return leaves.empty() ? 1 : std::ssize(leaves) - 1; }
  /// The samples of some of the leaves, counted from the call's first.
  Range samples_of(Range some) const {
    return leaves.empty() ? Range{0, samples} : Range{leaves[some.begin] - leaves[0], leaves[some.end] - leaves[0]};
  }

  /// A sample's tokens, counted from the call's first, among sequences that would be padded to `length`.
  Range tokens_of(int64_t sample, int64_t length) const {
    if (token_starts.empty()) return {sample * length, (sample + 1) * length};
    return {token_starts[sample] - token_starts[0], token_starts[sample + 1] - token_starts[0]};
  }

  void bind(Role role, void* values, bool is_narrow = false) {
    operands[static_cast<size_t>(role)] = values;
    narrow_roles[static_cast<size_t>(role)] = is_narrow;
  }
  bool is_narrow(Role role) const { return narrow_roles[static_cast<size_t>(role)]; }
  /// Moves an operand on by so many values, if it is bound.
  void skip(Role role, int64_t values) {
    void*& first = operands[static_cast<size_t>(role)];
    if (first != nullptr) first = static_cast<std::byte*>(first) + values * (is_narrow(role) ? 2 : 4);
  }
  float* operator[](Role role) const { return static_cast<float*>(operands[static_cast<size_t>(role)]); }
  int32_t* record() const { return static_cast<int32_t*>(operands[static_cast<size_t>(Role::Record)]); }
};

/// Runs one pass of one op on a device. On the host, a sample's outputs and input gradient have the same bits whatever
/// other samples the call has, and no result depends on the worker's threads. Not thread-safe: each worker makes its
/// own kernels, and runs them on its own thread.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// The temporary memory that run() needs. Its contents are not kept between calls.
  virtual int64_t scratch_bytes() const { return 0; }

  /// The size of the kernel's "packed" weights, a copy in the layout that the kernel prefers; 0 if it needs none. All
  /// workers share one copy, which the caller must rebuild with pack() whenever the weights change.
  virtual int64_t packed_bytes() const { return 0; }

  /// The number of parts in the packed weights. Different workers may pack different parts concurrently.
  virtual int64_t packed_parts() const { return 1; }
  /// Writes one part of the packed weights. `args` supplies the parameters and the scratch memory.
  virtual void pack(const KernelArgs& /*args*/, int64_t /*part*/, std::byte* /*packed*/) {}

  virtual void run(const KernelArgs& args) = 0;
};

/// Wraps a function of KernelArgs as a Kernel that has no packed weights.
template <typename Function>
std::unique_ptr<Kernel> kernel_from(Function function, int64_t scratch_bytes = 0) {
  class FunctionKernel final : public Kernel {
   public:
    FunctionKernel(Function body, int64_t scratch) : body_(std::move(body)), scratch_bytes_(scratch) {}
    int64_t scratch_bytes() const override { return scratch_bytes_; }
    void run(const KernelArgs& args) override { body_(args); }

   private:
    Function body_;
    int64_t scratch_bytes_;
  };
  return std::make_unique<FunctionKernel>(std::move(function), scratch_bytes);
}

}  // namespace convoy
