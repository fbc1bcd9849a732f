#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/random.h"
#include "graph/fusion.h"

namespace convoy {

/// Describes the kernel to make for one pass of one op: everything that is known before the first step. If the op has a
/// Window, its form must be Plane.
struct KernelSpec {
  Op op;
  Pass pass = Pass::Inference;
  Shape input;                         ///< The shape of one sample's input.
  std::vector<int64_t> sample_counts;  ///< Every KernelArgs::samples that the kernel will be run with.
  bool sparse_gradient = false;        ///< A hint for a backward pass that most of the output gradient will be zeros.
  Shape other;                         ///< The shape of one sample of a Join's second input.
  Fusion fusion;                       ///< Must be empty unless Device::fuses().
  bool allows_winograd = true;
  bool may_be_timed = false;  ///< Whether the device may choose an algorithm by timing, rather than by rule.
  std::string algorithm;      ///< For tests: the name of the algorithm to use. Empty lets the device choose.

  Shape output() const { return output_shape(op, input, other); }
};

inline int64_t most_samples(const KernelSpec& spec) {
  return *std::max_element(spec.sample_counts.begin(), spec.sample_counts.end());
}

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
  std::byte* scratch = nullptr;              ///< At least Kernel::scratch_bytes().
  const std::byte* packed = nullptr;         ///< The weights as Kernel::pack() wrote them.

  int64_t samples = 0;
  int64_t first_position = 0;  ///< The position in the epoch of the first sample.
  RandomKey key;               ///< Derived from the seed, the epoch and the layer.
  float loss_scale = 1;
  bool accumulate = false;  ///< Whether to add to the parameters' gradients, rather than overwrite them.

  /// Set only on an Accelerator, for a step that may be replayed. The kernel then uses `live->key.with(layer_key)` as
  /// its key, adds `live->first_position` to `first_position`, and multiplies the two loss scales.
  const LiveStep* live = nullptr;
  uint64_t layer_key = 0;

  void bind(Role role, void* values) { operands[static_cast<size_t>(role)] = values; }
  float* operator[](Role role) const { return static_cast<float*>(operands[static_cast<size_t>(role)]); }
  int32_t* record() const { return static_cast<int32_t*>(operands[static_cast<size_t>(Role::Record)]); }
};

/// Runs one pass of one op on a device. Not thread-safe: each worker makes its own kernels, and runs them on its own
/// thread.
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
