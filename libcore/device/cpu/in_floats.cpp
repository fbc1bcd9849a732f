#include "device/cpu/in_floats.h"

#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// The copies of so many values stay in the L2 cache.
constexpr int64_t kCachedCopies = int64_t{1} << 15;

class FloatKernel final : public WrappedKernel {
 public:
  FloatKernel(KernelSpec spec, KernelMaker make) {
    const Signature signature = signature_of(spec.op, spec.pass, spec.fusion);
    for (const auto* roles : {&signature.reads, &signature.writes}) {
      for (const Role role : *roles) {
        if (is_parameter(role) || is_one_of(role, Role::WeightGradient, Role::BiasGradient)) continue;
        const int64_t values = value_count(spec.op, spec.input, role, spec.other);
        tensors_.push_back({role, values, is_activation(spec.op, role), roles == &signature.writes});
        sample_values_ += tensors_.back().is_copied ? round_up(values, kWidestVector) : 0;
      }
    }
    // A weight gradient's bits depend on the samples that it sums at once.
    if (spec.pass != Pass::BackwardWeights)
      spec.sample_counts = {
          std::clamp<int64_t>(thread_count() * kCachedCopies / sample_values_, 1, most_samples(spec))};
    samples_ = most_samples(spec);
    spec.is_bf16 = false;
    inner_ = make(spec);
  }

  int64_t scratch_bytes() const override { return 4 * samples_ * sample_values_ + inner_->scratch_bytes(); }

  void run(const KernelArgs& args) override {
    KernelArgs rest = args;
    for (int64_t first = 0; first < args.samples; first += samples_) {
      rest.samples = std::min(samples_, args.samples - first);
      run_copies(rest);
      rest.first_position += rest.samples;
      for (const Tensor& tensor : tensors_) rest.skip(tensor.role, rest.samples * tensor.values);
    }
  }

 private:
  struct Tensor {
    Role role;
    int64_t values;  // of one sample
    bool is_copied;
    bool is_written;
  };

  static void copy(const KernelArgs& from, const KernelArgs& to, const Tensor& tensor) {
    parallel_for({0, from.samples * tensor.values}, 1, [&](Range part) {
      convert(operand(from, tensor.role) + part.begin, part.size(), operand(to, tensor.role) + part.begin);
    });
  }

  void run_copies(const KernelArgs& args) {
    KernelArgs copies = args;
    for (const Tensor& tensor : tensors_) {
      if (!tensor.is_copied) continue;
      copies.bind(tensor.role, copies.scratch);
      copies.scratch += 4 * samples_ * round_up(tensor.values, kWidestVector);
      if (!tensor.is_written) copy(args, copies, tensor);
    }
    inner_->run(copies);
    for (const Tensor& tensor : tensors_) {
      if (tensor.is_copied && tensor.is_written) copy(copies, args, tensor);
    }
  }

  std::vector<Tensor> tensors_;
  int64_t sample_values_ = 0;
  int64_t samples_ = 0;  // at once
};

}  // namespace

std::unique_ptr<Kernel> in_floats(const KernelSpec& spec, KernelMaker make) {
  return spec.is_bf16 ? std::make_unique<FloatKernel>(spec, make) : make(spec);
}

}  // namespace convoy::cpu
