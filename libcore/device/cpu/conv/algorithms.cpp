#include "device/cpu/conv/algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "device/cpu/dense.h"
#include "device/cpu/dense_as_convolution.h"
#include "device/cpu/fused.h"
#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/primitives.h"
#include "device/transposed_conv.h"

namespace convoy::cpu {
namespace {

// Skipping zeros loads a weight for each product, so it beats Winograd only while the weights stay near the core.
constexpr int64_t kMostWeightsToSkipZeros = int64_t{1} << 15;

using MakeKernel = std::unique_ptr<Kernel>(const Conv&, const KernelSpec&);

/// For a kernel that applies its Epilogue itself, or needs none.
template <MakeKernel Make>
std::unique_ptr<Kernel> without_epilogue(const KernelSpec& spec) {
  return Make(std::get<Conv>(spec.op), spec);
}

/// For a kernel that knows no Fusion.
std::unique_ptr<Kernel> then_epilogue(const KernelSpec& spec, KernelMaker make, bool takes_bf16) {
  KernelSpec plain = spec;
  plain.fusion = {};
  return with_epilogue(takes_bf16 ? make(plain) : in_floats(plain, make), spec);
}

std::unique_ptr<Kernel> skipping_zeros(const KernelSpec& spec) {
  return then_epilogue(spec, &without_epilogue<make_zero_skipping_kernel>, false);
}

std::unique_ptr<Kernel> by_onednn(const KernelSpec& spec) {
  // oneDNN has no bf16 where the tests emulate it.
  return with_bias_pass(spec, [](const KernelSpec& own) {
    return then_epilogue(own, &without_epilogue<make_primitive_kernel>, has_bf16_instructions());
  });
}

std::unique_ptr<Kernel> depthwise(const KernelSpec& spec) {
  return with_bias_pass(spec, &without_epilogue<make_depthwise_kernel>);
}

std::unique_ptr<Kernel> dense_by_onednn(const KernelSpec& spec) { return dense_as_convolution(spec, &by_onednn); }

/// AMX multiplies tiles of 16 rows by 32 values. oneDNN's weight gradient is laid out anew after each call, which only
/// many rows repay. Its convolutions take one thread for each sample, so a small batch would leave cores idle.
bool amx_pays(const KernelSpec& spec) {
  constexpr int64_t kLeastChannels = 16;
  const auto* conv = std::get_if<Conv>(&spec.op);
  const int64_t channels = std::min(spec.input[0], spec.output()[0]) / (conv == nullptr ? 1 : conv->groups);
  if (!spec.is_bf16 || spec.fusion.adds_bias || !has_amx() || channels < kLeastChannels) return false;
  if (conv == nullptr) return spec.pass != Pass::BackwardWeights;
  if (spec.usual_samples > 0 && spec.usual_samples < 16) return false;
  return pixel_count(spec.output()) >= (spec.pass == Pass::BackwardWeights ? 49 : 16);
}

/// Whether the convolution applies a dense layer to each pixel.
bool is_pointwise(const Conv& op) {
  return op.groups == 1 && op.window.area() == 1 && op.window.stride == Window::Pair{1, 1} && !op.window.is_padded();
}

Algorithm dense_algorithm(const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return {"direct", make_dense_weight_kernel, cut_of_dense_weights(spec)};
  return {"direct", make_dense_product, cut_of_dense_product(spec)};
}

Algorithm direct_algorithm(const Conv& op, const KernelSpec& spec) {
  if (spec.pass != Pass::BackwardWeights) return {"direct", without_epilogue<make_direct_kernel>, cut_of_direct(spec)};
  // That gradient's vectors run along the input's channels, and the general one's along the output's.
  if (is_pointwise(op) && spec.input[0] >= std::min<int64_t>(op.channels, 64)) return dense_algorithm(spec);
  return {"direct", without_epilogue<make_direct_weight_kernel>, cut_of_direct_weights(op, spec)};
}

std::unique_ptr<Kernel> bias_gradient_kernel(const KernelSpec& spec) {
  return kernel_from(
      [output = spec.output()](const KernelArgs& args) { sum_bias_gradient(args, pixel_count(output), output[0]); });
}

template <typename Transposed>
std::unique_ptr<Kernel> transposed_kernel(const KernelSpec& spec) {
  const auto make_adjoint = [](const KernelSpec& adjoint) { return algorithm_for(adjoint).make(adjoint); };
  return make_transposed_conv(std::get<Transposed>(spec.op), spec, make_adjoint, &bias_gradient_kernel);
}

/// They are the adjoint convolution's.
template <typename Transposed>
std::vector<Algorithm> transposed_algorithms(const Transposed& op, const KernelSpec& spec) {
  std::vector<Algorithm> all = algorithms_for(adjoint_spec(op, spec));
  for (Algorithm& algorithm : all) algorithm = {algorithm.name, transposed_kernel<Transposed>};
  return all;
}

std::vector<Algorithm> volume_algorithms(const Conv3d& op, const KernelSpec& spec) {
  std::vector<Algorithm> all{{"slices", make_sliced_kernel}};
  if (winograd_pays(op, spec)) all.insert(all.begin(), {"winograd", make_winograd_volume_kernel});
  return all;
}

}  // namespace

std::vector<Algorithm> algorithms_for(const KernelSpec& spec) {
  if (std::holds_alternative<Dense>(spec.op)) {
    std::vector<Algorithm> all{dense_algorithm(spec)};
    if (spec.pass != Pass::BackwardWeights)
      all.insert(amx_pays(spec) ? all.begin() : all.end(),
                 {"onednn",
                  dense_by_onednn,
                  {.tile_grain = kConvolvedColumns, .least_samples = kConvolvedRows, .sample_grain = kConvolvedRows}});
    return all;
  }
  if (const auto* op = std::get_if<Conv3d>(&spec.op)) return volume_algorithms(*op, spec);
  if (const auto* op = std::get_if<ConvTranspose>(&spec.op)) return transposed_algorithms(*op, spec);
  if (const auto* op = std::get_if<ConvTranspose3d>(&spec.op)) return transposed_algorithms(*op, spec);
  if (!std::holds_alternative<Conv>(spec.op)) return {};
  const Conv& op = std::get<Conv>(spec.op);
  std::vector<Algorithm> all;
  if (skipping_zeros_pays(op, spec)) all.push_back({"skip-zeros", skipping_zeros});
  if (winograd_pays(op, spec)) {
    const bool is_large = op.channels * spec.input[0] * op.window.area() > kMostWeightsToSkipZeros;
    all.insert(is_large ? all.begin() : all.end(),
               {"winograd", without_epilogue<make_winograd_kernel>, cut_of_winograd(op, spec)});
  }
  if (is_depthwise(op, spec)) {
    all.push_back({"depthwise", depthwise});
  } else if (direct_fits(op, spec)) {
    all.push_back(direct_algorithm(op, spec));
  }
  all.insert(amx_pays(spec) ? all.begin() : all.end(), {"onednn", by_onednn});
  return all;
}

bool multiplies_in_bf16(KernelSpec spec) {
  spec.is_bf16 = true;
  return is_one_of(algorithm_for(spec).name, "direct", "onednn", "slices");
}

Algorithm algorithm_for(const KernelSpec& spec) {
  const std::vector<Algorithm> all = algorithms_for(spec);
  const auto named = spec.algorithm.empty() ? all.begin() : std::ranges::find(all, spec.algorithm, &Algorithm::name);
  ensure(named != all.end(), "the algorithm can run the op");
  return *named;
}

std::unique_ptr<Kernel> make_kernel(const Dense& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

std::unique_ptr<Kernel> make_kernel(const Conv& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

std::unique_ptr<Kernel> make_kernel(const Conv3d& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

std::unique_ptr<Kernel> make_kernel(const ConvTranspose& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

std::unique_ptr<Kernel> make_kernel(const ConvTranspose3d& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

}  // namespace convoy::cpu
