// Inputs on which sums of floats, or of squares about zero, go wrong.

#include <gtest/gtest.h>

#include <cmath>

#include "device/cuda_devices.h"
#include "device/kernel_harness.h"

namespace convoy {
namespace {

class Statistics : public testing::TestWithParam<DeviceKind> {};

template <typename Check>
void on_the_device(const Check& check) {
  if (Statistics::GetParam() == DeviceKind::Cuda) return on_cuda(Precision::F32, check);
  on_every_cpu(check);
}

void expect_accurate_statistics(const Shape& shape, const Floats& input) {
  const Tensors given{{Role::Input, input}};
  const Floats expected = run_on_reference(BatchNorm{}, shape, Pass::Sums, given).at(Role::Statistics);
  on_the_device([&](const Device& device) {
    const Floats found =
        KernelHarness(device, {BatchNorm{}, Pass::Sums, shape, {1}}).run(given, {}).at(Role::Statistics);
    for (size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-6 * std::abs(expected[i])) << i;
  });
}

TEST_P(Statistics, AreAccurateFarFromZeroOverManyPixels) {
  const Shape shape{3, 600, 601};
  Floats input = random_floats(element_count(shape), RandomKey(1));
  for (size_t i = 0; i < input.size(); ++i) input[i] += std::array{1e4F, -300.0F, 1e6F}[i % 3];
  expect_accurate_statistics(shape, input);
}

TEST_P(Statistics, AreAccurateWhenTheFirstPixelIsAnOutlier) {
  const Shape shape{2, 400, 400};
  Floats input = random_floats(element_count(shape), RandomKey(2));
  for (float& value : input) value += 1000;
  input[0] = 0;
  expect_accurate_statistics(shape, input);
}

TEST_P(Statistics, OfAConstantChannelHaveNoVariance) {
  expect_accurate_statistics({16, 9, 11}, Floats(size_t{16} * 9 * 11, 1234.567F));
}

TEST_P(Statistics, AWholeImageAverageKeepsItsDigits) {
  const Shape shape{2, 600, 601};
  const AvgPool op{.window = {.kernel = {600, 601}}};
  const Tensors given{{Role::Input, Floats(element_count(shape), 0.1F)}};
  on_the_device([&](const Device& device) {
    const Tensors written = KernelHarness(device, {op, Pass::Forward, shape, {1}}).run(given, {});
    for (const float mean : written.at(Role::Output)) EXPECT_NEAR(mean, 0.1, 1e-7);
  });
}

INSTANTIATE_TEST_SUITE_P(Cpu, Statistics, testing::Values(DeviceKind::Cpu));
INSTANTIATE_TEST_SUITE_P(Cuda, Statistics, testing::Values(DeviceKind::Cuda));

}  // namespace
}  // namespace convoy
