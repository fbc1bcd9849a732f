#include "device/cpu/conv/algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "device/cpu/dense.h"
#include "device/cpu/dense_as_convolution.h"
#include "device/cpu/fused.h"
#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/primitives.h"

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
  return then_epilogue(spec, &without_epilogue<make_primitive_kernel>, has_bf16_instructions());
}

std::unique_ptr<Kernel> dense_by_onednn(const KernelSpec& spec) { return dense_as_convolution(spec, &by_onednn); }

/// AMX multiplies tiles of 16 rows by 32 values. oneDNN's weight gradient is laid out anew after each call, which only
/// many rows repay. Its convolutions take one thread for each sample, so a small batch would leave cores idle.
bool amx_pays(const KernelSpec& spec) {
  constexpr int64_t kLeastChannels = 16;
  const auto* conv = std::get_if<Conv>(&spec.op);
  const int64_t channels = std::min(spec.input[0], spec.output()[0]) / (conv == nullptr ? 1 : conv->groups);
  if (!spec.is_bf16 || !has_amx() || channels < kLeastChannels) return false;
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
    all.push_back({"depthwise", without_epilogue<make_depthwise_kernel>});
  } else if (direct_fits(op, spec)) {
    all.push_back(direct_algorithm(op, spec));
  }
  all.insert(amx_pays(spec) ? all.begin() : all.end(), {"onednn", by_onednn});
  return all;
}

bool multiplies_in_bf16(KernelSpec spec) {
  spec.is_bf16 = true;
  return is_one_of(algorithm_for(spec).name, "direct", "onednn");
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

}  // namespace convoy::cpu
