// Winograd's kernels at sizes for which the reference is too slow. Their oracle here is oneDNN's direct convolution.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "device/kernel_harness.h"

namespace convoy {
namespace {

/// The largest difference, as a share of the largest value.
double distance(const Floats& found, const Floats& expected) {
  double gap = 0;
  double largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    gap = std::isnan(found[i]) ? INFINITY : std::max<double>(gap, std::abs(found[i] - expected[i]));
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return gap / largest;
}

void expect_direct_answers(const Device& device, KernelSpec spec, bool accumulate) {
  const int64_t samples = spec.sample_counts.front();
  Tensors given;
  for (const Role role :
       {Role::Input, Role::Weight, Role::Bias, Role::OutputGradient, Role::WeightGradient, Role::BiasGradient})
    given[role] = random_floats(tensor_size(spec, role, samples), RandomKey().with(kRoleNames.name(role)));
  const Tensors found = KernelHarness(device, spec).run(given, {samples, accumulate});
  spec.allows_winograd = false;
  for (const auto& [role, expected] : KernelHarness(device, spec).run(given, {samples, accumulate})) {
    EXPECT_LT(distance(found.at(role), expected), 1e-5) << kRoleNames.name(role);
    // Or else the switch does nothing, or this shape did not take Winograd's kernel.
    EXPECT_TRUE(role == Role::BiasGradient || !same_bits(found.at(role), expected));
  }
}

TEST(Winograd, MatchesTheDirectConvolutionOverSeveralBlocksOfTiles) {
  std::thread([] {
    const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
    device->enter_worker(1);
    for (uint64_t trial = 0; trial < 12; ++trial) {
      const auto between = [key = RandomKey(trial)](std::string_view name, int64_t least, int64_t most) {
        return least + static_cast<int64_t>(key.with(name).bits(0) % (most - least + 1));
      };
      const int64_t least_panels = trial % 2 == 0 ? 1 : 9;  // the odd trials' filters are taken in pieces
      const Conv op{16 * between("outputs", least_panels, least_panels + 5),
                    {.kernel = {3, 3}, .padding = {between("top", 0, 2), between("left", 0, 2)}}};
      const Shape input{16 * between("inputs", least_panels, least_panels + 5), between("height", 14, 21),
                        between("width", 22, 29)};
      for (const Pass pass : {Pass::Forward, Pass::BackwardData, Pass::BackwardWeights}) {
        SCOPED_TRACE(fmt::format("{} of {} on {}", kPassNames.name(pass), op.describe(), shape_text(input)));
        expect_direct_answers(*device, {op, pass, input, {between("samples", 11, 13), 13}}, trial % 4 < 2);
      }
    }
  }).join();
}

}  // namespace
}  // namespace convoy
