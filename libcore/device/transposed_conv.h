#pragma once

#include "device/wrapped_kernel.h"

// A transposed convolution is its adjoint convolution with the forward and backward passes swapped, on any device.

namespace convoy {

/// The spec of the convolution that does the work of `spec`, whose op is `op`.
template <typename Transposed>
KernelSpec adjoint_spec(const Transposed& op, KernelSpec spec) {
  // A model must give the same answers whatever the size of the data, so inference chooses no algorithm by it.
  constexpr int64_t kInferenceSamples = 16;
  if (spec.pass == Pass::Inference) spec.usual_samples = kInferenceSamples;
  const bool is_forward = !is_backward_pass(spec.pass);
  if (spec.pass != Pass::BackwardWeights) spec.pass = is_forward ? Pass::BackwardData : Pass::Forward;
  spec.fusion = {.adds_bias = is_forward && op.bias};
  const Shape input = std::exchange(spec.input, op.output_shape(spec.input));
  spec.op = op.adjoint(input);
  return spec;
}

class TransposedConvKernel final : public WrappedKernel {
 public:
  /// `adjoint` was made for adjoint_spec(). `bias_gradient` sums Role::OutputGradient into Role::BiasGradient, and is
  /// null unless the pass has that role.
  TransposedConvKernel(std::unique_ptr<Kernel> adjoint, std::unique_ptr<Kernel> bias_gradient)
      : WrappedKernel(std::move(adjoint)), bias_gradient_(std::move(bias_gradient)) {}

  int64_t scratch_bytes() const override {
    return std::max(inner_->scratch_bytes(), bias_gradient_ ? bias_gradient_->scratch_bytes() : 0);
  }

  void run(const KernelArgs& args) override {
    KernelArgs swapped = args;
    for (const auto& [one, other] :
         {std::pair{Role::Input, Role::OutputGradient}, std::pair{Role::Output, Role::InputGradient}}) {
      swapped.bind(one, args[other], args.is_narrow(other));
      swapped.bind(other, args[one], args.is_narrow(one));
    }
    inner_->run(swapped);
    if (bias_gradient_) bias_gradient_->run(args);
  }

 private:
  std::unique_ptr<Kernel> bias_gradient_;
};

/// `make_convolution` and `make_bias_gradient` make the device's two kernels of a TransposedConvKernel.
template <typename Transposed>
std::unique_ptr<Kernel> make_transposed_conv(const Transposed& op, const KernelSpec& spec, KernelMaker make_convolution,
                                             KernelMaker make_bias_gradient) {
  const bool sums_bias = op.bias && spec.pass == Pass::BackwardWeights;
  return std::make_unique<TransposedConvKernel>(make_convolution(adjoint_spec(op, spec)),
                                                sums_bias ? make_bias_gradient(spec) : nullptr);
}

}  // namespace convoy
