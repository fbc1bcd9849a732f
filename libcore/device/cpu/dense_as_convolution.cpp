#include "device/cpu/dense_as_convolution.h"

#include "device/cpu/simd/loops.h"
#include "device/cpu/wrapped_kernel.h"

namespace convoy::cpu {
namespace {

class ConvolvedRows final : public WrappedKernel {
 public:
  ConvolvedRows(std::unique_ptr<Kernel> inner, const KernelSpec& spec)
      : WrappedKernel(std::move(inner)),
        source_(source_role(spec.pass)),
        result_(destination_role(spec.pass)),
        sources_(value_count(spec.op, spec.input, source_)),
        results_(value_count(spec.op, spec.input, result_)) {}

  int64_t scratch_bytes() const override {
    return 4 * kConvolvedRows * (sources_ + results_) + inner_->scratch_bytes();
  }

  void run(const KernelArgs& args) override {
    KernelArgs image = args;
    image.samples = 1;
    image.bind(source_, args.scratch, args.is_narrow(source_));
    image.bind(result_, args.scratch + 4 * kConvolvedRows * sources_, args.is_narrow(source_));
    image.scratch += 4 * kConvolvedRows * (sources_ + results_);
    for (int64_t first = 0; first < args.samples; first += kConvolvedRows) {
      const int64_t rows = std::min(kConvolvedRows, args.samples - first);
      convert(operand(args, source_) + first * sources_, rows * sources_, operand(image, source_));
      clear(operand(image, source_) + rows * sources_, (kConvolvedRows - rows) * sources_);
      inner_->run(image);
      convert(operand(image, result_), rows * results_, operand(args, result_) + first * results_);
    }
  }

 private:
  Role source_;
  Role result_;
  int64_t sources_;
  int64_t results_;
};

}  // namespace

std::unique_ptr<Kernel> dense_as_convolution(const KernelSpec& spec,
                                             FunctionRef<std::unique_ptr<Kernel>(const KernelSpec&)> make) {
  const auto& op = std::get<Dense>(spec.op);
  const KernelSpec image{.op = Conv{op.outputs, {.kernel = {1, 1}}, op.bias},
                         .pass = spec.pass,
                         .input = {spec.input[0], 1, kConvolvedRows},
                         .sample_counts = {1},
                         .is_bf16 = spec.is_bf16};
  return std::make_unique<ConvolvedRows>(make(image), spec);
}

}  // namespace convoy::cpu
