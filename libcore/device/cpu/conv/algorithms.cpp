#include "device/cpu/conv/algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "device/cpu/fused.h"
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

template <MakeKernel Make>
std::unique_ptr<Kernel> then_epilogue(const KernelSpec& spec) {
  return with_epilogue(Make(std::get<Conv>(spec.op), spec), spec);
}

}  // namespace

std::vector<Algorithm> algorithms_for(const KernelSpec& spec) {
  if (!std::holds_alternative<Conv>(spec.op)) return {};
  const Conv& op = std::get<Conv>(spec.op);
  std::vector<Algorithm> all;
  if (skipping_zeros_pays(op, spec)) all.push_back({"skip-zeros", then_epilogue<make_zero_skipping_kernel>});
  if (winograd_pays(op, spec)) {
    const bool is_large = op.channels * spec.input[0] * op.window.area() > kMostWeightsToSkipZeros;
    all.insert(is_large ? all.begin() : all.end(),
               {"winograd", without_epilogue<make_winograd_kernel>, cut_of_winograd(op, spec)});
  }
  if (direct_fits(op, spec)) {
    all.push_back(
        spec.pass == Pass::BackwardWeights
            ? Algorithm{"direct", without_epilogue<make_direct_weight_kernel>, cut_of_direct_weights(op, spec)}
            : Algorithm{"direct", without_epilogue<make_direct_kernel>, cut_of_direct(spec)});
  }
  all.push_back({"onednn", then_epilogue<make_primitive_kernel>});
  if (is_depthwise(op, spec)) {
    all.insert(onednn_leads_at_depthwise(op, spec) ? all.end() : all.begin(),
               {"depthwise", without_epilogue<make_depthwise_kernel>});
  }
  return all;
}

Algorithm algorithm_for(const KernelSpec& spec) {
  const std::vector<Algorithm> all = algorithms_for(spec);
  const auto named = spec.algorithm.empty() ? all.begin() : std::ranges::find(all, spec.algorithm, &Algorithm::name);
  ensure(named != all.end(), "the algorithm can run the op");
  return *named;
}

std::unique_ptr<Kernel> make_kernel(const Conv& /*op*/, const KernelSpec& spec) {
  return algorithm_for(spec).make(spec);
}

}  // namespace convoy::cpu
