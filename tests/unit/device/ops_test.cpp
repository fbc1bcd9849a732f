// What holds for every case in the table.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cctype>
#include <cmath>

#include "device/kernel_harness.h"
#include "device/op_cases.h"

namespace convoy {
namespace {

KernelSpec spec_of(const OpCase& test, Pass pass, const std::vector<int64_t>& counts = {}) {
  return {test.op, pass, test.input, counts, false, test.other};
}

Tensors reference_answer(const OpCase& test, Pass pass, const Tensors& given, const CallSettings& settings) {
  return run_on_reference(test.op, test.input, pass, given, settings, test.other);
}

bool has_long_sums(const OpCase& test, Pass pass) {
  if (std::holds_alternative<LayerNorm>(test.op) || std::holds_alternative<GroupNorm>(test.op)) return true;
  if (pass == Pass::BackwardData && input_count(test.op) == 2) return test.input != spec_of(test, pass).output();
  if (pass == Pass::BackwardOther) return test.other != spec_of(test, pass).output();
  return !parameters_of(test.op, test.input).empty() && pass != Pass::Sums;
}

std::vector<Pass> passes_of(const OpCase& test) {
  std::vector<Pass> passes = training_passes(test.op, test.input);
  if (!std::holds_alternative<Dropout>(test.op)) passes.push_back(Pass::Inference);
  return passes;
}

/// Seeded values for all that the passes read and do not make themselves, and for gradients to accumulate to.
Tensors draw_tensors(const OpCase& test, int64_t samples) {
  std::vector<Role> roles{Role::OutputGradient};
  std::ranges::copy(signature_of(test.op, Pass::Inference).reads, std::back_inserter(roles));
  if (std::ranges::count(passes_of(test), Pass::BackwardWeights) > 0)
    std::ranges::copy(signature_of(test.op, Pass::BackwardWeights).writes, std::back_inserter(roles));
  Tensors tensors;
  for (const Role role : roles) {
    tensors[role] = random_floats(tensor_size(spec_of(test, Pass::Forward), role, samples),
                                  RandomKey(samples).with(kRoleNames.name(role)));
  }
  for (float& value : tensors[Role::RunningVariance]) value = std::abs(value);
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

/// Adds what the training passes before `last` leave for it. To a batch norm, each sample is then a group of its own.
void add_earlier_results(const OpCase& test, Pass last, Tensors& tensors, int64_t samples) {
  const bool needs_output = signature_of(test.op, last).reads.back() == Role::Output;
  const bool needs_record = signature_of(test.op, last).reads.back() == Role::Record;
  for (const Pass pass : training_passes(test.op, test.input)) {
    const bool is_needed =
        pass == Pass::Sums || pass == Pass::BackwardSums || (pass == Pass::Forward && (needs_output || needs_record));
    if (pass < last && is_needed) tensors.merge(reference_answer(test, pass, tensors, {samples}));
  }
}

Tensors answer_in_training(const OpCase& test, Pass pass, Tensors tensors, int64_t samples) {
  add_earlier_results(test, pass, tensors, samples);
  return reference_answer(test, pass, tensors, {samples});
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

/// The largest error is a share of the value plus a floor. Long sums cancel, so their floor is the largest value.
testing::AssertionResult matches(const Floats& found, const Floats& expected, bool long_sums) {
  const double tolerance = long_sums ? 1e-5 : 1e-6;
  const float* found_values = found.data();
  const float* expected_values = expected.data();
  float floor = long_sums ? 0 : 1;
  for (size_t i = 0, size = long_sums ? expected.size() : 0; i < size; ++i) {
    if (std::abs(expected_values[i]) > floor) floor = std::abs(expected_values[i]);
  }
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
  const Signature signature = signature_of(test.op, pass);
  const bool may_work_in_place =
      signature.in_place && tensor_size(spec, signature.reads[0], 1) == tensor_size(spec, signature.writes[0], 1);
  std::vector<Trial> trials;
  for (const int64_t samples : spec.sample_counts) {
    Tensors given = draw_tensors(test, samples);
    // Sparsity is only a hint, so one trial belies it.
    if (spec.sparse_gradient && samples > 1) thin_out(given.at(Role::OutputGradient), samples);
    add_earlier_results(test, pass, given, samples);
    // Every pass is told to accumulate after a step's first round, and only parameter gradients may.
    for (const bool accumulate : {false, true}) {
      Trial trial{{samples, accumulate}, given};
      const bool is_new = !accumulate || pass == Pass::BackwardWeights;
      trial.expected = is_new ? reference_answer(test, pass, given, trial.settings) : trials.back().expected;
      trials.push_back(trial);
      trial.settings.in_place = true;
      if (may_work_in_place) trials.push_back(trial);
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
        EXPECT_TRUE(matches(found, expected.at(role), has_long_sums(test, spec.pass)))
            << "in the " << kRoleNames.name(role);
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
                                         shape_text(output_shape(test.op, test.input, test.other)), info.param)) {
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

TEST_P(EveryOp, CpuMatchesTheReference) {
  const OpCase& test = cases()[GetParam()];
  const std::vector<int64_t> counts = test.input.size() == 1 ? std::vector<int64_t>{1, 2, 7, 33} : Shape{1, 2, 5};
  std::vector<std::pair<KernelSpec, std::vector<Trial>>> kernels;
  for (const Pass pass : passes_of(test)) {
    KernelSpec spec = spec_of(test, pass, counts);
    kernels.emplace_back(spec, trials_of(test, spec));
    spec.sparse_gradient = std::holds_alternative<Conv>(test.op) && pass >= Pass::BackwardWeights;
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
  Floats& input = given.at(signature_of(test.op, Pass::Forward).reads[0]);
  for (size_t i = 0; i < input.size(); i += 23) input[i] = kNan;
  const Floats expected = answer_in_training(test, Pass::Forward, given, 1).at(Role::Output);
  on_every_cpu([&](const Device& device) {
    Tensors tensors = given;
    for (const Pass pass : training_passes(test.op, test.input)) {
      if (pass <= Pass::Forward) tensors.merge(KernelHarness(device, spec_of(test, pass, {1})).run(tensors, {}));
    }
    const Floats& found = tensors.at(Role::Output);
    for (size_t i = 0; i < found.size(); ++i) ASSERT_TRUE(std::isnan(found[i]) || !std::isnan(expected[i])) << i;
  });
}

INSTANTIATE_TEST_SUITE_P(Table, EveryOp, testing::Range<size_t>(0, EveryOp::cases().size()), EveryOp::case_name);

}  // namespace
}  // namespace convoy
