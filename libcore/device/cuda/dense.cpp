#include <algorithm>

#include "device/cuda/blas.h"
#include "device/cuda/extent.h"
#include "device/cuda/flat_arrays.h"
#include "device/cuda/linear_parts.h"

namespace convoy::cuda {
namespace {

class DenseKernel final : public Kernel {
 public:
  DenseKernel(const Dense& op, const KernelSpec& spec, const Context& context)
      : context_(context),
        pass_(spec.pass),
        has_bias_(op.bias),
        inputs_(spec.input[0]),
        outputs_(op.outputs),
        most_samples_(most_samples(spec)) {
    narrow_count(inputs_ * outputs_);
    open_blas(context);
  }

  int64_t scratch_bytes() const override {
    return pass_ == Pass::BackwardWeights && has_bias_ ? bias_gradient_scratch_bytes({most_samples_, outputs_}) : 0;
  }

  int64_t packed_bytes() const override {
    if (pass_ == Pass::BackwardWeights || context_.precision == Precision::F32) return 0;
    return inputs_ * outputs_ * value_bytes(context_.precision);
  }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    const float* weight = args[Role::Weight];
    narrow_array(context_, weight, packed, inputs_ * outputs_);
  }

  void run(const KernelArgs& args) override {
    const float* x = args[Role::Input];
    const float* dy = args[Role::OutputGradient];
    const void* weight = args[Role::Weight];
    if (packed_bytes() > 0) weight = args.packed;

    if (pass_ == Pass::BackwardData) {
      multiply(context_, {{dy}, {weight}, args.samples, inputs_, outputs_}, args[Role::InputGradient]);
    } else if (pass_ == Pass::BackwardWeights) {
      multiply_to_floats(context_, {{dy, true}, {x}, outputs_, inputs_, args.samples}, args[Role::WeightGradient],
                         args.accumulate);
      if (has_bias_) sum_bias_gradient(context_, args, {args.samples, outputs_}, args.scratch);
    } else {
      multiply(context_, {{x}, {weight, true}, args.samples, outputs_, inputs_}, args[Role::Output]);
      if (has_bias_) add_bias(context_, args, {args.samples, outputs_});
    }
  }

 private:
  const Context& context_;
  Pass pass_;
  bool has_bias_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t most_samples_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Dense& op, const KernelSpec& spec, const Context& context) {
  return std::make_unique<DenseKernel>(op, spec, context);
}

}  // namespace convoy::cuda
