// bf16 on the cpu device. Where the processor has only plain AVX-512, these run on oneDNN's emulation.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "device/op_trials.h"
#include "support/errors.h"

namespace convoy {
namespace {

/// The kernel gets values with all their bits, and the reference gets the factors rounded. Products of those are exact
/// in float, so the tolerance is that of f32's long sums, and a factor or a result that is rounded otherwise fails.
void expect_rounded_products(KernelHarness& kernel, const KernelSpec& spec, const CallSettings& settings) {
  const Tensors given = random_operands(spec, settings.samples, RandomKey(settings.samples));
  Tensors rounded = given;
  for (const Role role : signature_of(spec.op, spec.pass).reads) {
    if (role != Role::Bias) rounded[role] = rounded_to(Precision::Bf16, given.at(role));
  }
  Tensors answers = run_on_reference(spec.op, spec.input, spec.pass, rounded, settings);
  // A dense layer's bias gradient is no product, and sums the values as they are.
  if (std::holds_alternative<Dense>(spec.op) && answers.contains(Role::BiasGradient))
    answers[Role::BiasGradient] =
        run_on_reference(spec.op, spec.input, spec.pass, given, settings).at(Role::BiasGradient);
  for (const auto& [role, found] : kernel.run(given, settings))
    EXPECT_TRUE(matches(found, answers.at(role), true)) << "in the " << kRoleNames.name(role);
}

void expect_rounded_products(const Device& device, const OpCase& test) {
  const std::vector<int64_t> counts = sample_counts_of(test);
  for (const Pass pass : passes_of(test)) {
    const KernelSpec spec{test.op, pass, test.input, counts, pass == Pass::BackwardWeights};
    KernelHarness kernel(device, spec);
    for (const int64_t samples : counts) {
      SCOPED_TRACE(fmt::format("{} on {}: {} of {} samples", describe(test.op), shape_text(test.input),
                               kPassNames.name(pass), samples));
      expect_rounded_products(kernel, spec, {.samples = samples, .accumulate = samples == counts.back()});
    }
  }
}

/// The table's, and seeded ones on images so small that most windows hang over an edge.
std::vector<OpCase> product_cases() {
  std::vector<OpCase> cases = op_cases();
  std::erase_if(cases, [](const OpCase& test) { return !is_product(test.op); });
  for (int seed = 0; seed < 40; ++seed) {
    auto draw = [key = RandomKey(seed), index = 0](int64_t most) mutable { return 1 + key.bits32(index++) % most; };
    const int64_t side = draw(5);
    const int64_t stride = draw(3);
    const Window window{.kernel = {side, side}, .stride = {stride, stride}, .padding = {side / 2, side / 2}};
    const int64_t groups = seed % 4 == 0 ? 16 : 1;
    cases.push_back(
        {Conv{groups * draw(32 / groups), window, true, groups}, {groups * draw(32 / groups), draw(6), draw(6)}});
  }
  return cases;
}

class CpuBf16 : public testing::TestWithParam<int> {
  void SetUp() override {
    if (!allow_emulated_cpu_bf16(true)) GTEST_SKIP() << "oneDNN cannot even emulate bf16 without AVX-512";
  }
  void TearDown() override { allow_emulated_cpu_bf16(false); }
};

TEST_P(CpuBf16, MatchesTheReferenceOnRoundedFactors) {
  const std::unique_ptr<Device> device = make_cpu_device(Precision::Bf16);
  EXPECT_TRUE(device->describe().ends_with(", bf16)")) << device->describe();
  EXPECT_FALSE(device->has_narrow_activations());
  std::thread([&] {
    device->enter_worker(GetParam());
    for (const OpCase& test : product_cases()) EXPECT_NO_THROW(expect_rounded_products(*device, test));
  }).join();
}

INSTANTIATE_TEST_SUITE_P(Threads, CpuBf16, testing::Values(1, 3), testing::PrintToStringParamName());

TEST(CpuPrecision, HasBf16JustWhereLinuxSaysThatTheProcessorDoes) {
  std::ifstream file("/proc/cpuinfo");
  const std::string processors(std::istreambuf_iterator<char>(file), {});
  if (processors.find(" avx512_bf16") != std::string::npos) {
    EXPECT_NO_THROW(make_cpu_device(Precision::Bf16));
  } else {
    EXPECT_TRUE(fails_with("AVX512-BF16 or AMX\nhint: use --precision f32", [] { make_cpu_device(Precision::Bf16); }));
  }
}

TEST(CpuPrecision, RefusesF16) {
  EXPECT_TRUE(fails_with("has no --precision f16\nhint: use", [] { make_cpu_device(Precision::F16); }));
}

}  // namespace
}  // namespace convoy
