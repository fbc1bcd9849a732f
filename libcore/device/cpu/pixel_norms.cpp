// Layer norm, RMS norm and softmax, which normalise over the channels of each pixel.

#include <algorithm>

#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// Each of some fixed parts of the pixels is summed by itself.
std::unique_ptr<Kernel> layer_norm_weight_kernel(const RowNorm& norm, int64_t pixels) {
  const int64_t parts = parts_of_sum(pixels * norm.width);
  const int64_t line = round_up(norm.width, kWidestVector);
  const int64_t stride = 2 * line;
  const auto run = [=](const KernelArgs& args) {
    auto* sums = reinterpret_cast<double*>(args.scratch);
    std::fill_n(sums, parts * stride, 0.0);
    parallel_for({0, parts}, pixels * norm.width, [&](Range own) {
      for (int64_t part = own.begin; part < own.end; ++part) {
        const Range rows = Range{0, args.samples * pixels}.part(part, parts);
        const int64_t at = rows.begin * norm.width;
        layer_norm_weight_gradient(norm, rows.size(), operand(args, Role::Input) + at,
                                   operand(args, Role::OutputGradient) + at, sums + part * stride,
                                   sums + part * stride + line);
      }
    });
    for (const Role role : {Role::WeightGradient, Role::BiasGradient}) {
      for (int64_t i = 0; i < norm.width && (norm.is_centred || role == Role::WeightGradient); ++i) {
        double total = args.accumulate ? args[role][i] : 0;
        for (int64_t part = 0; part < parts; ++part) total += sums[part * stride + i];
        args[role][i] = static_cast<float>(total);
      }
      sums += line;
    }
  };
  return kernel_from(run, 8 * parts * stride);
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const LayerNorm& op, const KernelSpec& spec) {
  const int64_t width = spec.input[0];
  const int64_t pixels = pixel_count(spec.input);
  const auto epsilon = static_cast<float>(op.epsilon);
  if (spec.pass == Pass::BackwardWeights)
    return layer_norm_weight_kernel({width, epsilon, nullptr, op.is_centred}, pixels);
  const std::vector<float> ones(op.affine ? 0 : width, 1);
  const std::vector<float> zeros(op.has_bias() ? 0 : width);
  return kernel_from([=, pass = spec.pass](const KernelArgs& args) {
    const RowNorm norm{width, epsilon, op.affine ? args[Role::Weight] : ones.data(), op.is_centred};
    parallel_for({0, args.samples * pixels}, width, [&](Range rows) {
      const int64_t at = rows.begin * width;
      if (pass == Pass::BackwardData) {
        layer_norm_gradient(norm, rows.size(), operand(args, Role::Input) + at,
                            operand(args, Role::OutputGradient) + at, operand(args, Role::InputGradient) + at);
      } else {
        layer_norm(norm, op.has_bias() ? args[Role::Bias] : zeros.data(), rows.size(), operand(args, Role::Input) + at,
                   operand(args, Role::Output) + at);
      }
    });
  });
}

std::unique_ptr<Kernel> make_kernel(const Softmax& /*op*/, const KernelSpec& spec) {
  const int64_t width = spec.input[0];
  return kernel_from([width, pixels = pixel_count(spec.input), pass = spec.pass](const KernelArgs& args) {
    parallel_for({0, args.samples * pixels}, width, [&](Range rows) {
      const int64_t at = rows.begin * width;
      if (pass == Pass::BackwardData) {
        softmax_gradient(rows.size(), width, args[Role::Output] + at, args[Role::OutputGradient] + at,
                         args[Role::InputGradient] + at);
      } else {
        softmax_rows(rows.size(), width, args[Role::Input] + at, args[Role::Output] + at);
      }
    });
  });
}

}  // namespace convoy::cpu
