#include "device/cpu/conv/algorithms.h"

#include <algorithm>

#include "base/error.h"
#include "device/cpu/conv/tuning.h"
#include "device/cpu/dense.h"
#include "device/cpu/fused.h"
#include "device/cpu/kernels.h"
#include "device/cpu/primitives.h"

namespace convoy::cpu {
namespace {

// Fewer samples leave most of a vector empty in a dense layer's forward pass.
constexpr int64_t kLeastStripSamples = 8;

template <typename Rules>
using MakeKernel = std::unique_ptr<Kernel>(const Rules&, const KernelSpec&);

/// For a kernel that applies its Epilogue itself, or needs none.
template <typename Rules, MakeKernel<Rules> Make>
std::unique_ptr<Kernel> without_epilogue(const KernelSpec& spec) {
  return Make(std::get<Rules>(spec.op), spec);
}

template <MakeKernel<Conv> Make>
std::unique_ptr<Kernel> then_epilogue(const KernelSpec& spec) {
  return with_epilogue(Make(std::get<Conv>(spec.op), spec), spec);
}

std::vector<Algorithm> conv_algorithms(const Conv& op, const KernelSpec& spec) {
  std::vector<Algorithm> all;
  if (skipping_zeros_pays(op, spec)) all.push_back({"skip-zeros", then_epilogue<make_zero_skipping_kernel>});
  if (winograd_pays(op, spec)) all.push_back({"winograd", without_epilogue<Conv, make_winograd_kernel>});

  if (direct_fits(op, spec)) {
    all.push_back({"direct", spec.pass == Pass::BackwardWeights ? without_epilogue<Conv, make_direct_weight_kernel>
                                                                : without_epilogue<Conv, make_direct_kernel>});
  }
  all.push_back({"onednn", then_epilogue<make_primitive_kernel>});
  if (is_depthwise(op, spec)) {
    all.insert(onednn_leads_at_depthwise(op, spec) ? all.end() : all.begin(),
               {"depthwise", without_epilogue<Conv, make_depthwise_kernel>});
  }
  return all;
}

std::vector<Algorithm> dense_algorithms(const Dense& op, const KernelSpec& spec) {
  std::vector<Algorithm> all{{"onednn", without_epilogue<Dense, make_sgemm_kernel>}};
  if (dense_strips_fit(op, spec)) {
    const bool is_better = most_samples(spec) >= kLeastStripSamples;
    all.insert(is_better ? all.begin() : all.end(), {"direct", without_epilogue<Dense, make_dense_strips_kernel>});
  }
  return all;
}

std::unique_ptr<Kernel> make_chosen_kernel(const KernelSpec& spec) {
  const std::vector<Algorithm> all = algorithms_for(spec);
  if (spec.algorithm.empty()) return (spec.may_be_timed ? fastest_of(all, spec) : all[0]).make(spec);
  const auto named = std::ranges::find(all, spec.algorithm, &Algorithm::name);
  ensure(named != all.end(), "the algorithm can run the op");
  return named->make(spec);
}

}  // namespace

std::vector<Algorithm> algorithms_for(const KernelSpec& spec) {
  if (const auto* conv = std::get_if<Conv>(&spec.op)) return conv_algorithms(*conv, spec);
  if (const auto* dense = std::get_if<Dense>(&spec.op)) return dense_algorithms(*dense, spec);
  return {};
}

std::unique_ptr<Kernel> make_kernel(const Conv& /*op*/, const KernelSpec& spec) { return make_chosen_kernel(spec); }
std::unique_ptr<Kernel> make_kernel(const Dense& /*op*/, const KernelSpec& spec) { return make_chosen_kernel(spec); }

}  // namespace convoy::cpu
