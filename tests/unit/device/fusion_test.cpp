// A kernel that has taken over later ops gives what the reference gives for them one by one.

#include <gtest/gtest.h>

#include "device/op_trials.h"

namespace convoy {
namespace {

constexpr int64_t kFusedSamples = 3;

std::vector<size_t> cases_that_fuse() {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < EveryOp::cases().size(); ++i) {
    const Op& op = EveryOp::cases()[i].op;
    if (is_any<Dense, Conv, Conv3d, BatchNorm>(op)) numbers.push_back(i);
  }
  return numbers;
}

std::vector<std::pair<Pass, Fusion>> fusions_of(const Op& op) {
  const Activation relu;
  const Activation clip{.kind = ActivationKind::Clip, .low = -0.5F, .high = 0.75F};
  if (std::holds_alternative<BatchNorm>(op))
    return {{Pass::Forward, {.adds_other = true, .clamp = relu}}, {Pass::Inference, {.clamp = clip}}};
  const auto norm = is_any<Conv, Conv3d>(op) ? std::optional(0.1) : std::nullopt;
  return {{Pass::Forward, {.clamp = relu}},
          {Pass::Inference, {.folded_norm = norm, .adds_other = true, .clamp = clip}},
          {Pass::BackwardData, {.adds_other = true, .clamp = clip}}};
}

struct FusedTrial {
  KernelSpec spec;
  Role role = Role::Output;
  Tensors given;
  Floats expected;
  float largest = 0;  ///< before the clamp, which leaves the rounding of the sums as it is
};

Floats normed(const FusedTrial& trial, double epsilon) {
  Tensors given = trial.given;
  given[Role::Input] = trial.expected;
  given[Role::Weight] = given.at(Role::NormWeight);
  given[Role::Bias] = given.at(Role::NormBias);
  return run_on_reference(BatchNorm{.epsilon = epsilon}, trial.spec.output(), Pass::Inference, given, {kFusedSamples})
      .at(Role::Output);
}

Floats clamped(const FusedTrial& trial, const Activation& clamp, const Shape& shape) {
  const Tensors forward{{Role::Input, trial.expected}};
  if (trial.role == Role::Output)
    return run_on_reference(clamp, shape, Pass::Forward, forward, {kFusedSamples}).at(Role::Output);
  const Tensors backward{{Role::OutputGradient, trial.expected}, {Role::Output, trial.given.at(Role::Input)}};
  return run_on_reference(clamp, shape, Pass::BackwardData, backward, {kFusedSamples}).at(Role::InputGradient);
}

FusedTrial fused_trial(const OpCase& test, Pass pass, const Fusion& fusion, Precision precision) {
  FusedTrial trial{spec_of(test, pass, {kFusedSamples}),
                   pass == Pass::BackwardData ? Role::InputGradient : Role::Output, draw_tensors(test, kFusedSamples)};
  const Shape shape = pass == Pass::BackwardData ? test.input : trial.spec.output();
  trial.spec.is_bf16 = precision == Precision::Bf16;
  round_operands(test.op, precision, trial.given);
  add_earlier_results(test, pass, trial.given, kFusedSamples);
  trial.expected = reference_answer(test, pass, trial.given, {kFusedSamples}).at(trial.role);
  trial.spec.fusion = fusion;
  if (fusion.folded_norm) {
    for (const Role role : {Role::NormWeight, Role::NormBias, Role::RunningMean, Role::RunningVariance})
      trial.given[role] = random_floats(shape[0], RandomKey().with(kRoleNames.name(role)));
    for (float& variance : trial.given[Role::RunningVariance]) variance = std::abs(variance);
    trial.expected = normed(trial, *fusion.folded_norm);
  }
  if (fusion.adds_other) {
    trial.spec.other = shape;
    const Floats& other = trial.given[Role::Other] =
        rounded_to(precision, random_floats(std::ssize(trial.expected), RandomKey(5)));
    for (size_t i = 0; i < other.size(); ++i) trial.expected[i] += other[i];
  }
  for (const float value : trial.expected) trial.largest = std::max(trial.largest, std::abs(value));
  if (fusion.clamp) trial.expected = clamped(trial, *fusion.clamp, shape);
  return trial;
}

/// `share` is the largest error, as a share of the largest value.
void expect_separate_answers(const OpCase& test, Precision precision, double share) {
  std::vector<FusedTrial> trials;
  for (const auto& [pass, fusion] : fusions_of(test.op)) trials.push_back(fused_trial(test, pass, fusion, precision));
  on_cpus(precision, [&](const Device& device) {
    for (const FusedTrial& trial : trials) {
      for (const KernelSpec& spec : with_each_algorithm(trial.spec)) {
        const Floats found = KernelHarness(device, spec).run(trial.given, {kFusedSamples}).at(trial.role);
        ASSERT_TRUE(matches(found, trial.expected, true, {.floor = share * trial.largest}))
            << kPassNames.name(spec.pass) << spec.fusion.describe() << " by " << spec.algorithm;
      }
    }
  });
}

class FusingOp : public EveryOp {};

TEST_P(FusingOp, CpuMatchesTheReferencesSeparateOpsInF32) {
  expect_separate_answers(cases()[GetParam()], Precision::F32, 1e-5);
}

// A folded weight, a product and a sum are each rounded.
TEST_P(FusingOp, CpuMatchesTheReferencesSeparateOpsInBf16) {
  expect_separate_answers(cases()[GetParam()], Precision::Bf16, 3 * 0x1p-8);
}

INSTANTIATE_TEST_SUITE_P(Table, FusingOp, testing::ValuesIn(cases_that_fuse()), EveryOp::case_name);

}  // namespace
}  // namespace convoy
