#include "device/cpu/dense.h"

#include <oneapi/dnnl/dnnl.h>

#include "base/error.h"
#include "device/cpu/simd/loops.h"

namespace convoy::cpu {
namespace {

/// A row-major matrix as a factor of a product.
struct Factor {
  const float* values;
  bool transposed;
};

/// result[rows, columns] = left[rows, depth] * right[depth, columns], added to what is there if `accumulate`.
void multiply(Factor left, Factor right, int64_t rows, int64_t columns, int64_t depth, bool accumulate, float* result) {
  multiply_rows({left.values, left.transposed ? rows : depth}, left.transposed ? 'T' : 'N',
                {right.values, right.transposed ? depth : columns}, right.transposed ? 'T' : 'N', rows, columns, depth,
                accumulate ? 1 : 0, {result, columns});
}

}  // namespace

void multiply_rows(StridedRows<const float> left, char left_mark, StridedRows<const float> right, char right_mark,
                   int64_t rows, int64_t columns, int64_t depth, float kept, StridedRows<float> result) {
  const dnnl_status_t status = dnnl_sgemm(left_mark, right_mark, rows, columns, depth, 1, left.values, left.stride,
                                          right.values, right.stride, kept, result.values, result.stride);
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  ensure(status == dnnl_success, "oneDNN multiplies matrices");
}

std::unique_ptr<Kernel> make_sgemm_kernel(const Dense& op, const KernelSpec& spec) {
  const int64_t inputs = spec.input[0];
  if (spec.pass == Pass::BackwardData) {
    return kernel_from([op, inputs](const KernelArgs& args) {
      multiply({args[Role::OutputGradient], false}, {args[Role::Weight], false}, args.samples, inputs, op.outputs,
               false, args[Role::InputGradient]);
    });
  }
  if (spec.pass == Pass::BackwardWeights) {
    return kernel_from([op, inputs](const KernelArgs& args) {
      const float* gradient = args[Role::OutputGradient];
      multiply({gradient, true}, {args[Role::Input], false}, op.outputs, inputs, args.samples, args.accumulate,
               args[Role::WeightGradient]);
      if (op.bias) sum_rows(gradient, args.samples, op.outputs, args.accumulate, args[Role::BiasGradient]);
    });
  }
  return kernel_from([op, inputs](const KernelArgs& args) {
    for (int64_t sample = 0; sample < args.samples && op.bias; ++sample) {
      std::copy_n(args[Role::Bias], op.outputs, args[Role::Output] + sample * op.outputs);
    }
    multiply({args[Role::Input], false}, {args[Role::Weight], true}, args.samples, op.outputs, inputs, op.bias,
             args[Role::Output]);
  });
}

}  // namespace convoy::cpu
