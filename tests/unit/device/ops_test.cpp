// What holds for every case in the table.

#include <gtest/gtest.h>

#include <cmath>

#include "device/cuda_devices.h"
#include "device/op_trials.h"

namespace convoy {
namespace {

struct MeasuredSlope {
  double slope = 0;
  double noise = 0;  ///< the most that rounding the outputs to floats can have moved it
  bool at_kink = false;
};

/// The slope of dot(output, output gradient) along one value, by central differences.
MeasuredSlope measure_slope(const OpCase& test, Tensors tensors, Role role, size_t index, int64_t samples) {
  float& value = tensors.at(role)[index];
  const float centre = value;
  const float step = std::max(1.0F, std::abs(centre)) / 1024;
  const auto output_at = [&](float moved) {
    value = moved;
    return answer_in_training(test, Pass::Forward, tensors, samples).at(Role::Output);
  };
  const Floats above = output_at(centre + step);
  const Floats below = output_at(centre - step);
  const Floats& middle = tensors.at(Role::Output);
  const Floats& weights = tensors.at(Role::OutputGradient);
  double right = 0;
  double left = 0;
  double noise = 0;
  for (size_t i = 0; i < middle.size(); ++i) {
    if (above[i] == middle[i] && below[i] == middle[i]) continue;
    right += weights[i] * (double{above[i]} - middle[i]) / step;
    left += weights[i] * (double{middle[i]} - below[i]) / step;
    noise += weights[i] * std::abs(middle[i]) * 0x1p-24 / step;
  }
  return {(left + right) / 2, noise, std::abs(right - left) > 0.1 + 4 * noise};
}

TEST_P(EveryOp, ReferenceGradientsMatchFiniteDifferences) {
  constexpr int64_t kSamples = 2;
  constexpr int64_t kProbes = 12;
  const OpCase& test = cases()[GetParam()];
  Tensors tensors = draw_tensors(test, kSamples);
  // With inputs on a grid, a kink is either at the probe or out of its reach; with positive weights, it is plain.
  for (float& value : tensors[Role::Input]) value = test.input_values.empty() ? std::round(value * 64) / 64 : value;
  for (float& value : tensors[Role::OutputGradient])
    value = std::holds_alternative<Loss>(test.op) ? CallSettings{}.loss_scale : 1 + value / 2;
  tensors.merge(answer_in_training(test, Pass::Forward, tensors, kSamples));

  Tensors gradients;
  for (const Pass pass : training_passes(test.op, test.input)) {
    if (pass >= Pass::BackwardWeights) gradients.merge(answer_in_training(test, pass, tensors, kSamples));
  }
  const std::map<Role, Role> variable_of{{Role::InputGradient, Role::Input},
                                         {Role::OtherGradient, Role::Other},
                                         {Role::WeightGradient, Role::Weight},
                                         {Role::BiasGradient, Role::Bias}};
  for (const auto& [role, gradient] : gradients) {
    const Permutation order(std::ssize(gradient), RandomKey(GetParam()));
    const int64_t wanted = std::min(kProbes, std::ssize(gradient));
    int64_t checked = 0;
    for (int64_t probe = 0; probe < std::ssize(gradient) && checked < wanted; ++probe) {
      const int64_t index = order(probe);
      const auto [slope, noise, at_kink] = measure_slope(test, tensors, variable_of.at(role), index, kSamples);
      if (at_kink) continue;
      ++checked;
      EXPECT_NEAR(gradient[index], slope, 5e-4 + noise) << kRoleNames.name(role) << " " << index;
    }
    EXPECT_GE(2 * checked, wanted) << "too many kinks in the " << kRoleNames.name(role);
  }
}

void expect_cpu_answers(const OpCase& test, Precision precision) {
  std::vector<std::pair<KernelSpec, std::vector<Trial>>> kernels;
  for (const Pass pass : passes_of(test)) {
    KernelSpec spec = spec_of(test, pass, sample_counts_of(test));
    spec.is_bf16 = precision == Precision::Bf16;
    kernels.emplace_back(spec, trials_of(test, spec, precision));
    spec.sparse_gradient = std::holds_alternative<Conv>(test.op) && pass >= Pass::BackwardWeights;
    if (spec.sparse_gradient) kernels.emplace_back(spec, trials_of(test, spec, precision));
  }
  on_cpus(precision, [&](const Device& device) {
    for (const auto& [spec, trials] : kernels) {
      for (const KernelSpec& way : with_each_algorithm(spec)) {
        // The others make nothing of the hint.
        const bool is_new = !spec.sparse_gradient || way.algorithm == "skip-zeros";
        if (is_new && !testing::Test::HasFailure()) expect_answers(device, test, way, trials, precision);
      }
    }
    expect_nan_passed_on(device, test);
  });
}

TEST_P(EveryOp, CpuMatchesTheReferenceInF32) { expect_cpu_answers(cases()[GetParam()], Precision::F32); }
TEST_P(EveryOp, CpuMatchesTheReferenceInBf16) { expect_cpu_answers(cases()[GetParam()], Precision::Bf16); }

void expect_cuda_answers(const OpCase& test, Precision precision) {
  on_cuda(precision, [&](const Device& device) {
    for (const Pass pass : passes_of(test)) {
      const KernelSpec spec = spec_of(test, pass, sample_counts_of(test));
      std::vector<Trial> trials = trials_of(test, spec, precision);
      // A recording fails if the kernel waits or allocates.
      for (Trial& trial : trials) trial.settings.is_recorded = trial.settings.accumulate;
      if (!testing::Test::HasFailure()) expect_answers(device, test, spec, trials, precision);
    }
    expect_nan_passed_on(device, test);
  });
}

TEST_P(EveryOp, CudaMatchesTheReferenceInF32) { expect_cuda_answers(cases()[GetParam()], Precision::F32); }
TEST_P(EveryOp, CudaMatchesTheReferenceInBf16) { expect_cuda_answers(cases()[GetParam()], Precision::Bf16); }
TEST_P(EveryOp, CudaMatchesTheReferenceInF16) { expect_cuda_answers(cases()[GetParam()], Precision::F16); }

/// Both bounds round inwards in 16 bits, so a clamped output lies strictly between the exact bounds.
void expect_no_gradient_where_clipped(const Device& device) {
  const Activation clip{.kind = ActivationKind::Clip, .low = -1.0002F, .high = 1.0002F};
  Tensors tensors{{Role::Input, {-3, 0.5, 3}}, {Role::OutputGradient, {1, 1, 1}}};
  for (const Pass pass : {Pass::Forward, Pass::BackwardData})
    tensors.merge(KernelHarness(device, {clip, pass, {3}, {1}}).run(tensors, {}));
  EXPECT_EQ(tensors.at(Role::InputGradient), (Floats{0, 1, 0}));
}

TEST(Clip, HasNoGradientPastItsBoundsOnTheCpuInBf16) { on_bf16_cpu(expect_no_gradient_where_clipped); }
TEST(Clip, HasNoGradientPastItsBoundsOnCudaInBf16) { on_cuda(Precision::Bf16, expect_no_gradient_where_clipped); }
TEST(Clip, HasNoGradientPastItsBoundsOnCudaInF16) { on_cuda(Precision::F16, expect_no_gradient_where_clipped); }

INSTANTIATE_TEST_SUITE_P(Table, EveryOp, testing::Range<size_t>(0, EveryOp::cases().size()), EveryOp::case_name);

}  // namespace
}  // namespace convoy
