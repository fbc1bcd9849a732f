// The convolutions that run as cuDNN's 2-D one: those of volumes, and transposed ones.

#include <set>

#include "device/cuda/linear_parts.h"
#include "device/cuda/slice_moves.h"
#include "device/transposed_conv.h"

namespace convoy::cuda {
namespace {

// One call of cuDNN takes enough slices to fill a GPU, and no more, since their stacks are scratch memory.
constexpr int64_t kMostStackedValues = int64_t{1} << 26;
constexpr int64_t kMostSlicesAtOnce = 1024;
// Any multiple of so many slices starts on 16 bytes, as cuDNN needs.
constexpr int64_t kSliceGrain = 8;

class VolumeConvKernel final : public Kernel {
 public:
  VolumeConvKernel(const Conv3d& op, const KernelSpec& spec, const Context& context)
      : context_(context), plan_(op, spec), pass_(spec.pass), depth_(op.window.kernel[0]) {
    for (SlicePhase& phase : plan_.phases) {
      const int64_t stacked = std::ssize(phase.layers) * plan_.source_values();
      const int64_t most = std::min(kMostSlicesAtOnce, round_up(ceil_div(kMostStackedValues, stacked), kSliceGrain));
      std::set<int64_t> counts;
      for (const int64_t samples : spec.sample_counts)
        counts.insert({std::min(most, samples * phase.count), (samples * phase.count - 1) % most + 1});
      phase.spec.sample_counts.assign(counts.begin(), counts.end());

      Inner inner{make_kernel(std::get<Conv>(phase.spec.op), phase.spec, context), most, packed_bytes_};
      if (regroups()) packed_bytes_ += aligned(4 * value_count(phase.spec.op, phase.spec.input, Role::Weight));
      inner.first_packed = std::exchange(packed_bytes_, packed_bytes_ + aligned(inner.kernel->packed_bytes()));
      const int64_t bytes = most_samples(phase.spec) * value_bytes(context.precision);
      if (!is_stacked_already(phase)) stack_bytes_ = std::max(stack_bytes_, aligned(bytes * stacked));
      if (phase.step > 1) image_bytes_ = std::max(image_bytes_, aligned(bytes * plan_.result_values()));
      inner_bytes_ = std::max(inner_bytes_, inner.kernel->scratch_bytes());
      inners_.push_back(std::move(inner));
    }
  }

  /// The scratch memory holds the stacks, then the results of a phase whose slices lie apart, then the 2-D kernel's.
  int64_t scratch_bytes() const override { return stack_bytes_ + image_bytes_ + inner_bytes_; }
  int64_t packed_bytes() const override { return packed_bytes_; }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    for (size_t index = 0; index < inners_.size(); ++index) {
      const Inner& inner = inners_[index];
      KernelArgs own = args;
      if (regroups()) {
        own.bind(Role::Weight, packed + inner.first_regrouped);
        regroup_weight(context_, plan_.phases[index], depth_, args[Role::Weight], own[Role::Weight]);
      }
      if (inner.kernel->packed_bytes() > 0) inner.kernel->pack(own, 0, packed + inner.first_packed);
    }
  }

  void run(const KernelArgs& args) override {
    for (size_t index = 0; index < inners_.size(); ++index) {
      const int64_t slices = args.samples * plan_.phases[index].count;
      const int64_t most = inners_[index].most_slices;
      for (int64_t first = 0; first < slices; first += most)
        run_slices(args, plan_.phases[index], inners_[index], {first, std::min(first + most, slices)});
    }
  }

 private:
  struct Inner {
    std::unique_ptr<Kernel> kernel;
    int64_t most_slices = 0;
    int64_t first_regrouped = 0;  ///< Both are offsets in the packed weights.
    int64_t first_packed = 0;
  };

  static int64_t aligned(int64_t bytes) { return round_up(bytes, kScratchPartAlignment); }

  bool regroups() const { return pass_ == Pass::BackwardData && depth_ > 1; }

  bool is_stacked_already(const SlicePhase& phase) const {
    return phase.layers.size() == 1 && phase.layers[0].source == 0 && phase.source_step == 1 &&
           phase.count == plan_.source[1];
  }

  void run_slices(const KernelArgs& args, const SlicePhase& phase, const Inner& inner, Range slices) const {
    const Role source = source_role(pass_);
    const Role result = pass_ == Pass::BackwardWeights ? Role::OutputGradient : destination_role(pass_);
    const auto first_slice = [&](Role role, int64_t values) {
      return reinterpret_cast<std::byte*>(args[role]) + slices.begin * values * value_bytes(context_.precision);
    };
    KernelArgs own = args;
    own.samples = slices.size();
    own.accumulate = args.accumulate || slices.begin > 0;
    own.scratch += stack_bytes_ + image_bytes_;
    own.packed += inner.first_packed;
    if (regroups()) own.bind(Role::Weight, const_cast<std::byte*>(args.packed + inner.first_regrouped));
    own.bind(source, is_stacked_already(phase) ? first_slice(source, plan_.source_values()) : args.scratch);
    own.bind(result, phase.step > 1 ? args.scratch + stack_bytes_ : first_slice(result, plan_.result_values()));

    if (!is_stacked_already(phase)) stack_slices(context_, plan_, phase, slices, args[source], own[source]);
    inner.kernel->run(own);
    if (phase.step > 1) place_slices(context_, plan_, phase, slices, own[result], args[result]);
  }

  const Context& context_;
  SlicedConv plan_;
  Pass pass_;
  int64_t depth_;              // of the kernel
  std::vector<Inner> inners_;  // by phase
  int64_t packed_bytes_ = 0;
  int64_t stack_bytes_ = 0;
  int64_t image_bytes_ = 0;
  int64_t inner_bytes_ = 0;
};

template <typename Transposed>
std::unique_ptr<Kernel> transposed_kernel(const Transposed& op, const KernelSpec& spec, const Context& context) {
  const auto make_adjoint = [&](const KernelSpec& adjoint) {
    return make_kernel(op.adjoint(spec.input), adjoint, context);
  };
  const auto make_bias_gradient = [&](const KernelSpec& /*spec*/) {
    const ChannelMatrix sample{pixel_count(spec.output()), op.channels};
    return kernel_from(
        [&context, sample](const KernelArgs& args) {
          sum_bias_gradient(context, args, {args.samples * sample.rows, sample.columns}, args.scratch);
        },
        bias_gradient_scratch_bytes({most_samples(spec) * sample.rows, sample.columns}));
  };
  return make_transposed_conv(op, spec, make_adjoint, make_bias_gradient);
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Conv3d& op, const KernelSpec& spec, const Context& context) {
  return std::make_unique<VolumeConvKernel>(op, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const ConvTranspose& op, const KernelSpec& spec, const Context& context) {
  return transposed_kernel(op, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const ConvTranspose3d& op, const KernelSpec& spec, const Context& context) {
  return transposed_kernel(op, spec, context);
}

}  // namespace convoy::cuda
