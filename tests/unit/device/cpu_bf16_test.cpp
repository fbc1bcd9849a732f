// bf16 on the cpu device, beyond the table of ops.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "device/op_trials.h"
#include "support/errors.h"

namespace convoy {
namespace {

/// The kernel gets a weight with all its bits, and the reference gets it rounded. Products of rounded factors are exact
/// in float, so a factor that is rounded otherwise fails.
void expect_rounded_products(const Device& device, const OpCase& test) {
  for (const Pass pass : passes_of(test)) {
    KernelSpec spec = spec_of(test, pass, sample_counts_of(test));
    spec.algorithm = "direct";
    std::vector<Trial> trials = trials_of(test, spec, Precision::Bf16);
    for (Trial& trial : trials) trial.given[Role::Weight] = draw_tensors(test, trial.settings.samples)[Role::Weight];
    expect_answers(device, test, spec, trials, Precision::Bf16);
  }
}

// The images are so small that most windows hang over an edge, and half of the channel counts are odd.
TEST(CpuBf16, ProductsRoundTheirWeightsToTheNearest) {
  on_bf16_cpu([](const Device& device) {
    EXPECT_TRUE(device.describe().ends_with(", bf16)")) << device.describe();
    for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      auto draw = [key = RandomKey(seed), index = 0](int64_t most) mutable { return 1 + key.bits32(index++) % most; };
      const int64_t side = draw(5);
      const int64_t stride = draw(3);
      const Window window{.kernel = {side, side}, .stride = {stride, stride}, .padding = {side / 2, side / 2}};
      expect_rounded_products(device, {Conv{1 + draw(70), window}, {1 + draw(32), draw(6), draw(6)}});
      expect_rounded_products(device, {Dense{1 + draw(70)}, {1 + draw(70)}});
    }
  });
}

TEST(CpuBf16, ActivationsAreStoredAsTheNearestValues) {
  Floats values = random_floats(1001, RandomKey());
  // Two ties, which go to the even neighbour, and a value that rounds up to the next power of two.
  values.insert(values.end(), {0x1.01p0F, 0x1.03p0F, 0x1.ffp5F, -0.0F, std::numeric_limits<float>::infinity()});
  Floats expected = rounded_to(Precision::Bf16, values);
  expected.back() = values.back();
  on_bf16_cpu([&](const Device& device) {
    EXPECT_TRUE(same_bits(GuardedBuffer(device, values, false, true).values(), expected));
    EXPECT_TRUE(std::isnan(GuardedBuffer(device, {std::bit_cast<float>(0x7fffffff)}, false, true).values()[0]));
  });
}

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
