// Inputs on which sums of floats, or of squares about zero, go wrong.

#include <gtest/gtest.h>

#include <cmath>

#include "device/kernel_harness.h"

namespace convoy {
namespace {

void expect_accurate_statistics(const Shape& shape, const Floats& input) {
  const Tensors given{{Role::Input, input}};
  const Floats expected = run_on_reference(BatchNorm{}, shape, Pass::Sums, given).at(Role::Statistics);
  on_every_cpu([&](const Device& device) {
    const Floats found =
        KernelHarness(device, {BatchNorm{}, Pass::Sums, shape, {1}}).run(given, {}).at(Role::Statistics);
    for (size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-6 * std::abs(expected[i])) << i;
  });
}

TEST(Statistics, AreAccurateFarFromZeroOverManyPixels) {
  const Shape shape{3, 600, 601};
  Floats input = random_floats(element_count(shape), RandomKey(1));
  for (size_t i = 0; i < input.size(); ++i) input[i] += std::array{1e4F, -300.0F, 1e6F}[i % 3];
  expect_accurate_statistics(shape, input);
}

TEST(Statistics, AreAccurateWhenTheFirstPixelIsAnOutlier) {
  const Shape shape{2, 400, 400};
  Floats input = random_floats(element_count(shape), RandomKey(2));
  for (float& value : input) value += 1000;
  input[0] = 0;
  expect_accurate_statistics(shape, input);
}

TEST(Statistics, OfAConstantChannelHaveNoVariance) {
  expect_accurate_statistics({16, 9, 11}, Floats(size_t{16} * 9 * 11, 1234.567F));
}

TEST(Statistics, AWholeImageAverageKeepsItsDigits) {
  const Shape shape{2, 600, 601};
  const AvgPool op{.window = {.kernel = {600, 601}}};
  const Tensors given{{Role::Input, Floats(element_count(shape), 0.1F)}};
  on_every_cpu([&](const Device& device) {
    const Tensors written = KernelHarness(device, {op, Pass::Forward, shape, {1}}).run(given, {});
    for (const float mean : written.at(Role::Output)) EXPECT_NEAR(mean, 0.1, 1e-7);
  });
}

}  // namespace
}  // namespace convoy
