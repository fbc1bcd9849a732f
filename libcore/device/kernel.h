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

/// One pass of one op, with everything that is known before the first step. A window has the form Plane.
struct KernelSpec {
  Op op;
  Pass pass = Pass::Inference;
  Shape input;                         ///< of one sample
  std::vector<int64_t> sample_counts;  ///< every count that it will be run with
  bool sparse_gradient = false;        ///< a hint for a backward pass: most of the output gradient will be zeros
  Shape other;                         ///< of a join's second input
  Fusion fusion;                       ///< only for a device that fuses()
  bool allows_winograd = true;
  bool may_be_timed = false;  ///< the device may choose among its algorithms by timing them, and not by rule
  std::string algorithm;      ///< for tests: the one to take

  Shape output() const { return output_shape(op, input, other); }
};

inline int64_t most_samples(const KernelSpec& spec) {
  return *std::max_element(spec.sample_counts.begin(), spec.sample_counts.end());
}

/// Whether the window takes one place, which covers all of the input and nothing else.
inline bool is_whole_image(const Window& window, const KernelSpec& spec) {
  return window.kernel == Window::Pair{spec.input[1], spec.input[2]} && window.padding == Window::Pair{0, 0} &&
         window.dilation == Window::Pair{1, 1} && pixel_count(spec.output()) == 1;
}

/// What a pass reads and writes, for an op that is one map forward and another backward.
inline Role source_role(Pass pass) { return pass == Pass::BackwardData ? Role::OutputGradient : Role::Input; }
inline Role destination_role(Pass pass) { return pass == Pass::BackwardData ? Role::InputGradient : Role::Output; }

/// What changes from step to step, where a step is recorded once and replayed.
struct LiveStep {
  RandomKey key;               ///< of the seed and the epoch
  int64_t first_position = 0;  ///< of the batch
  float loss_scale = 1;
};

/// What changes from one call of a kernel to the next. Pointers are to the device's memory.
struct KernelArgs {
  std::array<void*, kRoleCount> operands{};  ///< null for the roles that the op's signature does not name
  std::byte* scratch = nullptr;
  const std::byte* packed = nullptr;

  int64_t samples = 0;
  int64_t first_position = 0;  ///< of the first sample, in its epoch
  RandomKey key;               ///< of the seed, the epoch and the layer
  float loss_scale = 1;
  bool accumulate = false;  ///< add to parameter gradients, instead of replacing them

  /// For an accelerator, and null unless the step may be replayed. The key is then `live->key.with(layer_key)`, the
  /// first position counts from the live one, and the two loss scales multiply.
  const LiveStep* live = nullptr;
  uint64_t layer_key = 0;

  void bind(Role role, void* values) { operands[static_cast<size_t>(role)] = values; }
  float* operator[](Role role) const { return static_cast<float*>(operands[static_cast<size_t>(role)]); }
  int32_t* record() const { return static_cast<int32_t*>(operands[static_cast<size_t>(Role::Record)]); }
};

/// Belongs to one worker, which makes it and runs it on its own thread.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Memory that run() may use as it likes, and that holds nothing between calls.
  virtual int64_t scratch_bytes() const { return 0; }

  /// A kernel that wants its weight in another layout keeps a packed copy. All workers share one, which is made again
  /// whenever the weights change.
  virtual int64_t packed_bytes() const { return 0; }

  /// Its parts may be made side by side, by the same kernel of different workers. `args` has the parameters and
  /// scratch.
  virtual int64_t packed_parts() const { return 1; }
  virtual void pack(const KernelArgs& /*args*/, int64_t /*part*/, std::byte* /*packed*/) {}

  virtual void run(const KernelArgs& args) = 0;
};

/// A kernel that keeps nothing between calls, from a function of its arguments.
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
