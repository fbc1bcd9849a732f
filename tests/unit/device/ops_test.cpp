// What holds for every case in the table.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cctype>
#include <cmath>

#include "device/kernel_harness.h"
#include "device/op_cases.h"

namespace convoy {
namespace {

bool has_parameters(const OpCase& test) { return !parameters_of(test.op, test.input).empty(); }

std::vector<Pass> passes_of(const OpCase& test) {
  std::vector<Pass> passes{Pass::Forward, Pass::BackwardData};
  if (!std::holds_alternative<Dropout>(test.op)) passes.push_back(Pass::Inference);
  if (has_parameters(test)) passes.push_back(Pass::BackwardWeights);
  return passes;
}

/// Seeded values for all that the passes read and do not make themselves, and for gradients to accumulate to.
Tensors draw_tensors(const OpCase& test, int64_t samples) {
  std::vector<Role> roles = signature_of(test.op, Pass::Forward).reads;
  roles.push_back(Role::OutputGradient);
  if (has_parameters(test)) {
    for (const Role role : signature_of(test.op, Pass::BackwardWeights).writes) roles.push_back(role);
  }
  Tensors tensors;
  for (const Role role : roles) {
    tensors[role] =
        random_floats(tensor_size(test.op, test.input, role, samples), RandomKey(samples).with(kRoleNames.name(role)));
  }
  const auto choose = [](float value, int64_t choices) {
    return std::min(static_cast<int64_t>((value + 1.0) / 2 * static_cast<double>(choices)), choices - 1);
  };
  if (!test.input_values.empty()) {
    for (float& value : tensors[Role::Input]) value = test.input_values[choose(value, std::ssize(test.input_values))];
  }
  if (const auto* loss = std::get_if<Loss>(&test.op); loss != nullptr && loss->is_for_classes()) {
    for (float& value : tensors[Role::Target]) value = static_cast<float>(choose(value, test.input[0]));
  }
  return tensors;
}

/// Adds what the forward pass leaves for the backward pass.
void add_forward_results(const OpCase& test, Tensors& tensors, int64_t samples) {
  tensors.merge(run_on_reference(test.op, test.input, Pass::Forward, tensors, {samples}));
}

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
    return run_on_reference(test.op, test.input, Pass::Forward, tensors, {samples}).at(Role::Output);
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

/// The largest error is a share of the value plus a floor. Long sums cancel, so their floor is the largest value.
testing::AssertionResult matches(const Floats& found, const Floats& expected, bool long_sums) {
  const double tolerance = long_sums ? 1e-5 : 1e-6;
  const float floor = long_sums ? std::max(std::ranges::max(expected), -std::ranges::min(expected)) : 1;
  const float* found_values = found.data();
  const float* expected_values = expected.data();
  for (size_t i = 0, size = expected.size(); i < size; ++i) {
    const float one = found_values[i];
    const float other = expected_values[i];
    if (one == other || std::abs(one - other) <= tolerance * (long_sums ? floor : floor + std::abs(other))) continue;
    return testing::AssertionFailure() << fmt::format("value {} of {} is {}, not {}", i, size, one, other);
  }
  return testing::AssertionSuccess();
}

/// One call of a kernel, with the reference's answer.
struct Trial {
  CallSettings settings;
  Tensors given;
  Tensors expected;
};

/// Zeroes the first sample and three in four of the other values.
void thin_out(Floats& gradient, int64_t samples) {
  for (size_t i = 0; i < gradient.size(); ++i) {
    if (i < gradient.size() / samples || RandomKey().bits32(i) % 4 != 0) gradient[i] = 0;
  }
}

std::vector<Trial> trials_of(const OpCase& test, const KernelSpec& spec) {
  const Pass pass = spec.pass;
  std::vector<Trial> trials;
  for (const int64_t samples : spec.sample_counts) {
    Tensors given = draw_tensors(test, samples);
    // Sparsity is only a hint, so one trial belies it.
    if (spec.sparse_gradient && samples > 1) thin_out(given.at(Role::OutputGradient), samples);
    if (pass == Pass::BackwardData && !has_parameters(test)) add_forward_results(test, given, samples);
    // Every pass is told to accumulate after a step's first round, and only parameter gradients may.
    for (const bool accumulate : {false, true}) {
      Trial trial{{samples, accumulate}, given};
      const bool is_new = !accumulate || pass == Pass::BackwardWeights;
      trial.expected =
          is_new ? run_on_reference(test.op, test.input, pass, given, trial.settings) : trials.back().expected;
      trials.push_back(trial);
      trial.settings.in_place = true;
      if (signature_of(test.op, pass).in_place) trials.push_back(trial);
    }
  }
  return trials;
}

void expect_answers(const Device& device, const OpCase& test, const KernelSpec& spec,
                    const std::vector<Trial>& trials) {
  KernelHarness kernel(device, spec);
  for (const auto& [settings, given, expected] : trials) {
    SCOPED_TRACE(fmt::format("{} of {} samples{}{}{}", kPassNames.name(spec.pass), settings.samples,
                             spec.sparse_gradient ? ", sparse" : "", settings.accumulate ? ", accumulating" : "",
                             settings.in_place ? ", in place" : ""));
    for (const auto& [role, found] : kernel.run(given, settings)) {
      if (role == Role::Record) {
        EXPECT_TRUE(same_bits(found, expected.at(role))) << "the records differ";
      } else {
        EXPECT_TRUE(matches(found, expected.at(role), has_parameters(test))) << "in the " << kRoleNames.name(role);
      }
    }
    if (testing::Test::HasFailure()) return;
  }
}

class EveryOp : public testing::TestWithParam<size_t> {
 public:
  static const std::vector<OpCase>& cases() {
    static const std::vector<OpCase> all = op_cases();
    return all;
  }

  static std::string case_name(const testing::TestParamInfo<size_t>& info) {
    const OpCase& test = cases()[info.param];
    std::string name;
    for (const char letter : fmt::format("{} {} to {} case {}", describe(test.op), shape_text(test.input),
                                         shape_text(output_shape(test.op, test.input)), info.param)) {
      if (std::isalnum(letter) != 0) name += letter;
      if (letter == ' ' || letter == '_') name += '_';
    }
    return name;
  }
};

TEST_P(EveryOp, ReferenceGradientsMatchFiniteDifferences) {
  constexpr int64_t kSamples = 2;
  constexpr int64_t kProbes = 12;
  const OpCase& test = cases()[GetParam()];
  Tensors tensors = draw_tensors(test, kSamples);
  // With inputs on a grid, a kink is either at the probe or out of its reach; with positive weights, it is plain.
  for (float& value : tensors[Role::Input]) value = test.input_values.empty() ? std::round(value * 64) / 64 : value;
  for (float& value : tensors[Role::OutputGradient])
    value = std::holds_alternative<Loss>(test.op) ? CallSettings{}.loss_scale : 1 + value / 2;
  add_forward_results(test, tensors, kSamples);

  Tensors gradients = run_on_reference(test.op, test.input, Pass::BackwardData, tensors, {kSamples});
  if (has_parameters(test))
    gradients.merge(run_on_reference(test.op, test.input, Pass::BackwardWeights, tensors, {kSamples}));
  const std::map<Role, Role> variable_of{
      {Role::InputGradient, Role::Input}, {Role::WeightGradient, Role::Weight}, {Role::BiasGradient, Role::Bias}};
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

TEST_P(EveryOp, CpuMatchesTheReference) {
  const OpCase& test = cases()[GetParam()];
  const std::vector<int64_t> counts = test.input.size() == 1 ? std::vector<int64_t>{1, 2, 7, 33} : Shape{1, 2, 5};
  std::vector<std::pair<KernelSpec, std::vector<Trial>>> kernels;
  for (const Pass pass : passes_of(test)) {
    KernelSpec spec{test.op, pass, test.input, counts};
    kernels.emplace_back(spec, trials_of(test, spec));
    spec.sparse_gradient = signature_of(test.op, pass).reads[0] == Role::OutputGradient;
    if (spec.sparse_gradient) kernels.emplace_back(spec, trials_of(test, spec));
  }
  on_every_cpu([&](const Device& device) {
    for (const auto& [spec, trials] : kernels) {
      if (!HasFailure()) expect_answers(device, test, spec, trials);
    }
  });
}

// Otherwise a run that has diverged could go on with a finite loss.
TEST_P(EveryOp, CpuPassesNanOnWhereTheReferenceDoes) {
  const OpCase& test = cases()[GetParam()];
  Tensors given = draw_tensors(test, 1);
  Floats& input = given.at(Role::Input);
  for (size_t i = 0; i < input.size(); i += 23) input[i] = kNan;
  const Floats expected = run_on_reference(test.op, test.input, Pass::Forward, given).at(Role::Output);
  on_every_cpu([&](const Device& device) {
    const Floats found =
        KernelHarness(device, {test.op, Pass::Forward, test.input, {1}}).run(given, {}).at(Role::Output);
    for (size_t i = 0; i < found.size(); ++i) ASSERT_TRUE(std::isnan(found[i]) || !std::isnan(expected[i])) << i;
  });
}

INSTANTIATE_TEST_SUITE_P(Table, EveryOp, testing::Range<size_t>(0, EveryOp::cases().size()), EveryOp::case_name);

}  // namespace
}  // namespace convoy
