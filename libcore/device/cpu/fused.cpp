#include "device/cpu/fused.h"

#include <cmath>

#include "device/cpu/in_floats.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "device/wrapped_kernel.h"

namespace convoy::cpu {
namespace {

class EpilogueKernel final : public WrappedKernel {
 public:
  EpilogueKernel(std::unique_ptr<Kernel> inner, const KernelSpec& spec)
      : WrappedKernel(std::move(inner)),
        fusion_(spec.fusion),
        pass_(spec.pass),
        values_(element_count(pass_ == Pass::BackwardData ? spec.input : spec.output())) {}

  void run(const KernelArgs& args) override {
    inner_->run(args);
    const Values result = operand(args, destination_role(pass_));
    parallel_for({0, args.samples * values_}, 1, [&](Range part) {
      apply_epilogue({fusion_, pass_, args}, part, result);
    });
  }

 private:
  Fusion fusion_;
  Pass pass_;
  int64_t values_;
};

class BiasKernel final : public WrappedKernel {
 public:
  BiasKernel(std::unique_ptr<Kernel> inner, const KernelSpec& spec)
      : WrappedKernel(std::move(inner)), channels_(spec.input[0]), pixels_(pixel_count(spec.input)) {}

  void run(const KernelArgs& args) override {
    KernelArgs plain = args;
    plain.bind(Role::Bias, nullptr);
    inner_->run(plain);
    parallel_for({0, args.samples * pixels_}, channels_, [&](Range pixels) {
      for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel)
        sum_rows(args[Role::Bias], 1, channels_, true, args[Role::InputGradient] + pixel * channels_);
    });
  }

 private:
  int64_t channels_;
  int64_t pixels_;
};

/// The packed weights hold the folded bias, each channel's scale, and the folded weight as the inner kernel packs it. A
/// kernel that packs nothing gets the scales as Role::NormWeight, and applies them to its sums.
class FoldedNormKernel final : public Kernel {
 public:
  FoldedNormKernel(std::unique_ptr<Kernel> inner, const KernelSpec& spec)
      : inner_(std::move(inner)),
        epsilon_(spec.fusion.folded_norm.value()),
        has_bias_(parameters_of(spec.op, spec.input).size() > 1),
        channels_(spec.output()[0]),
        weights_(value_count(spec.op, spec.input, Role::Weight)),
        bias_bytes_(4 * round_up(channels_, kWidestVector)),
        inner_packs_(inner_->packed_bytes() > 0) {}

  int64_t scratch_bytes() const override { return inner_scratch_bytes() + (inner_packs_ ? 4 * weights_ : 0); }
  int64_t packed_bytes() const override { return 2 * bias_bytes_ + inner_->packed_bytes(); }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    auto* bias = reinterpret_cast<float*>(packed);
    auto* scales = reinterpret_cast<float*>(packed + bias_bytes_);
    auto* weight = reinterpret_cast<float*>(args.scratch + inner_scratch_bytes());
    const int64_t length = weights_ / channels_;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const double scale = args[Role::NormWeight][channel] / std::sqrt(args[Role::RunningVariance][channel] + epsilon_);
      const double shift = (has_bias_ ? args[Role::Bias][channel] : 0.0) - args[Role::RunningMean][channel];
      bias[channel] = static_cast<float>(shift * scale + args[Role::NormBias][channel]);
      scales[channel] = static_cast<float>(scale);
      if (inner_packs_)
        combine(true, args[Role::Weight] + channel * length, 1, scales + channel, 0, weight + channel * length, length);
    }
    KernelArgs folded = args;
    folded.bind(Role::Weight, weight);
    for (int64_t part = 0; inner_packs_ && part < inner_->packed_parts(); ++part)
      inner_->pack(folded, part, packed + 2 * bias_bytes_);
  }

  void run(const KernelArgs& args) override {
    KernelArgs folded = args;
    folded.packed += 2 * bias_bytes_;
    folded.bind(Role::Bias, const_cast<std::byte*>(args.packed));
    folded.bind(Role::NormWeight, inner_packs_ ? nullptr : const_cast<std::byte*>(args.packed + bias_bytes_));
    inner_->run(folded);
  }

 private:
  int64_t inner_scratch_bytes() const { return round_up(inner_->scratch_bytes(), 4 * kWidestVector); }

  std::unique_ptr<Kernel> inner_;
  double epsilon_;
  bool has_bias_;
  int64_t channels_;
  int64_t weights_;
  int64_t bias_bytes_;
  bool inner_packs_;
};

}  // namespace

std::unique_ptr<Kernel> with_epilogue(std::unique_ptr<Kernel> kernel, const KernelSpec& spec) {
  if (!spec.fusion.adds_other && !spec.fusion.clamp) return kernel;
  return std::make_unique<EpilogueKernel>(std::move(kernel), spec);
}

std::unique_ptr<Kernel> with_bias_pass(const KernelSpec& spec, KernelMaker make) {
  if (!spec.fusion.adds_bias) return make(spec);
  return in_floats(spec, [&](KernelSpec plain) -> std::unique_ptr<Kernel> {
    plain.fusion.adds_bias = false;
    return std::make_unique<BiasKernel>(make(plain), plain);
  });
}

KernelSpec without_folded_norm(KernelSpec spec) {
  auto* volume = std::get_if<Conv3d>(&spec.op);
  (volume != nullptr ? volume->bias : std::get<Conv>(spec.op).bias) = true;
  spec.fusion.folded_norm.reset();
  return spec;
}

std::unique_ptr<Kernel> with_folded_norm(std::unique_ptr<Kernel> kernel, const KernelSpec& spec) {
  return std::make_unique<FoldedNormKernel>(std::move(kernel), spec);
}

}  // namespace convoy::cpu
