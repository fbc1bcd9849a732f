#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cctype>
#include <cmath>

#include "device/cpu/conv/algorithms.h"
#include "device/kernel_harness.h"
#include "device/op_cases.h"
#include "device/tolerance.h"

// Holds a device to the reference on a case of the table.

namespace convoy {

inline KernelSpec spec_of(const OpCase& test, Pass pass, const std::vector<int64_t>& counts = {}) {
  return {test.op, pass, test.input, counts, false, test.other};
}

/// The spec once for each way that the CPU has to run it on the calling worker.
inline std::vector<KernelSpec> with_each_algorithm(const KernelSpec& spec) {
  std::vector<KernelSpec> specs;
  for (const cpu::Algorithm& algorithm : cpu::algorithms_for(spec)) specs.emplace_back(spec).algorithm = algorithm.name;
  return specs.empty() ? std::vector{spec} : specs;
}

inline Tensors reference_answer(const OpCase& test, Pass pass, const Tensors& given, const CallSettings& settings) {
  return run_on_reference(test.op, test.input, pass, given, settings, test.other);
}

inline bool has_long_sums(const OpCase& test, Pass pass) {
  if (is_any<LayerNorm, GroupNorm, Attention>(test.op)) return true;
  if (pass == Pass::BackwardData && input_count(test.op) == 2) return test.input != spec_of(test, pass).output();
  if (pass == Pass::BackwardOther) return test.other != spec_of(test, pass).output();
  return !parameters_of(test.op, test.input).empty() && pass != Pass::Sums;
}

inline std::vector<Pass> passes_of(const OpCase& test) {
  std::vector<Pass> passes = training_passes(test.op, test.input);
  if (!std::holds_alternative<Dropout>(test.op)) passes.push_back(Pass::Inference);
  return passes;
}

/// Seeded values for all that the passes read and do not make themselves, and for gradients to accumulate to.
inline Tensors draw_tensors(const OpCase& test, int64_t samples) {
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
  if (reads_mask(test.op)) {
    for (float& mask : tensors[Role::Other]) mask = std::abs(mask) < 0.4F ? 0 : mask;
  }
  if (const auto* loss = std::get_if<Loss>(&test.op)) {
    const int64_t values = loss->target_values(test.input);
    for (int64_t i = 0; i < samples * values; ++i) {
      float& value = tensors[Role::Target][i];
      const bool is_ignored = test.input.size() > 1 && i % 5 == 3;
      if (loss->is_weighted && i % values == values - 1) {
        value += 1;
      } else if (loss->is_for_classes()) {
        value = is_ignored ? -1 : static_cast<float>(choose(value, test.input[0]));
      } else if (is_ignored) {
        value = NAN;
      }
    }
  }
  return tensors;
}

/// Adds what the training passes before `last` leave for it. To a batch norm, each sample is then a group of its own.
inline void add_earlier_results(const OpCase& test, Pass last, Tensors& tensors, int64_t samples) {
  const bool needs_output = signature_of(test.op, last).reads.back() == Role::Output;
  const bool needs_record = signature_of(test.op, last).reads.back() == Role::Record;
  for (const Pass pass : training_passes(test.op, test.input)) {
    const bool is_needed =
        pass == Pass::Sums || pass == Pass::BackwardSums || (pass == Pass::Forward && (needs_output || needs_record));
    if (pass < last && is_needed) tensors.merge(reference_answer(test, pass, tensors, {samples}));
  }
}

inline Tensors answer_in_training(const OpCase& test, Pass pass, Tensors tensors, int64_t samples) {
  add_earlier_results(test, pass, tensors, samples);
  return reference_answer(test, pass, tensors, {samples});
}

/// One call of a kernel, with the reference's answer.
struct Trial {
  CallSettings settings;
  Tensors given;
  Tensors expected;
};

/// Zeroes the first sample and three in four of the other values.
inline void thin_out(Floats& gradient, int64_t samples) {
  for (size_t i = 0; i < gradient.size(); ++i) {
    if (i < gradient.size() / samples || RandomKey().bits32(i) % 4 != 0) gradient[i] = 0;
  }
}

/// `stored` is the precision in which the device keeps activations.
inline std::vector<Trial> trials_of(const OpCase& test, const KernelSpec& spec, Precision stored = Precision::F32) {
  const Pass pass = spec.pass;
  const Signature signature = signature_of(test.op, pass);
  const bool may_work_in_place =
      signature.in_place && tensor_size(spec, signature.reads[0], 1) == tensor_size(spec, signature.writes[0], 1);
  std::vector<Trial> trials;
  for (const int64_t samples : spec.sample_counts) {
    Tensors given = draw_tensors(test, samples);
    // Sparsity is only a hint, so one trial belies it.
    if (spec.sparse_gradient && samples > 1) thin_out(given.at(Role::OutputGradient), samples);
    round_operands(test.op, stored, given);
    add_earlier_results(test, pass, given, samples);
    round_operands(test.op, stored, given);
    // Every pass is told to accumulate after the first accumulation step, and only parameter gradients may.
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

inline void expect_answers(const Device& device, const OpCase& test, const KernelSpec& spec,
                           const std::vector<Trial>& trials, Precision stored = Precision::F32) {
  KernelHarness kernel(device, spec);
  for (const auto& [settings, given, expected] : trials) {
    SCOPED_TRACE(fmt::format("{} {} of {} samples{}{}{}", spec.algorithm, kPassNames.name(spec.pass), settings.samples,
                             spec.sparse_gradient ? ", sparse" : "", settings.accumulate ? ", accumulating" : "",
                             settings.in_place ? ", in place" : ""));
    for (const auto& [role, found] : kernel.run(given, settings)) {
      if (role == Role::Record) {
        EXPECT_TRUE(same_bits(found, expected.at(role))) << "the records differ";
      } else {
        const Rounding rounding = rounding_of(device, test.op, role, stored, settings.accumulate);
        EXPECT_TRUE(matches(found, expected.at(role), has_long_sums(test, spec.pass), rounding))
            << "in the " << kRoleNames.name(role);
      }
    }
    if (testing::Test::HasFailure()) return;
  }
}

/// Otherwise a run that has diverged could go on with a finite loss.
inline void expect_nan_passed_on(const Device& device, const OpCase& test) {
  Tensors tensors = draw_tensors(test, 1);
  Floats& input = tensors.at(signature_of(test.op, Pass::Forward).reads[0]);
  for (size_t i = 0; i < input.size(); i += 23) input[i] = kNan;
  const Floats expected = answer_in_training(test, Pass::Forward, tensors, 1).at(Role::Output);
  for (const Pass pass : training_passes(test.op, test.input)) {
    if (pass <= Pass::Forward) tensors.merge(KernelHarness(device, spec_of(test, pass, {1})).run(tensors, {}));
  }
  const Floats& found = tensors.at(Role::Output);
  for (size_t i = 0; i < found.size(); ++i) ASSERT_TRUE(std::isnan(found[i]) || !std::isnan(expected[i])) << i;
}

inline std::vector<int64_t> sample_counts_of(const OpCase& test) {
  return test.input.size() == 1 ? std::vector<int64_t>{1, 2, 7, 33} : std::vector<int64_t>{1, 2, 5};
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

}  // namespace convoy
