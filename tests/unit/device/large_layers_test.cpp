// Our own products at sizes that take several blocks, for which the reference is too slow. The oracle is oneDNN.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "device/op_trials.h"

namespace convoy {
namespace {

int64_t draw(uint64_t trial, std::string_view name, int64_t least, int64_t most) {
  return least + static_cast<int64_t>(RandomKey(trial).with(name).bits(0) % (most - least + 1));
}

void expect_onednns_answers(const Device& device, KernelSpec spec, bool accumulate) {
  SCOPED_TRACE(fmt::format("{} of {} on {}", kPassNames.name(spec.pass), describe(spec.op), shape_text(spec.input)));
  const int64_t samples = spec.sample_counts.front();
  const Tensors given = random_operands(spec, samples, RandomKey());
  const Tensors found = KernelHarness(device, spec).run(given, {samples, accumulate});
  spec.algorithm = "onednn";
  for (const auto& [role, expected] : KernelHarness(device, spec).run(given, {samples, accumulate}))
    EXPECT_TRUE(matches(found.at(role), expected, true)) << kRoleNames.name(role);
}

/// Odd trials have two threads. `layer_of(trial)` gives the op, its input and the sample counts.
template <typename LayerOf>
void try_algorithm(const std::string& algorithm, uint64_t trials, const LayerOf& layer_of) {
  for (uint64_t trial = 0; trial < trials; ++trial) {
    std::thread([&] {
      const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
      device->enter_worker(trial % 2 == 0 ? 1 : 2);
      KernelSpec spec = layer_of(trial);
      spec.algorithm = algorithm;
      for (const Pass pass : {Pass::Forward, Pass::BackwardData, Pass::BackwardWeights}) {
        spec.pass = pass;
        EXPECT_NO_THROW(expect_onednns_answers(*device, spec, trial % 3 == 0));
      }
    }).join();
  }
}

TEST(LargeLayers, WinogradMatchesOneDnn) {
  try_algorithm("winograd", 8, [](uint64_t trial) {
    const int64_t least = trial % 4 < 2 ? 2 : 9;  // panels: large filters are taken in pieces
    const Window window{.kernel = {3, 3}, .padding = {draw(trial, "top", 0, 2), draw(trial, "left", 0, 2)}};
    return KernelSpec{.op = Conv{16 * draw(trial, "outputs", least, least + 5), window},
                      .input = {16 * draw(trial, "inputs", least, least + 5), draw(trial, "height", 14, 21),
                                draw(trial, "width", 22, 29)},
                      .sample_counts = {draw(trial, "samples", 11, 13), 13}};
  });
}

TEST(LargeLayers, TheDirectConvolutionMatchesOneDnn) {
  try_algorithm("direct", 12, [](uint64_t trial) {
    const int64_t side = 1 + 2 * static_cast<int64_t>(trial / 2 % 2);
    const Window window{.kernel = {side, side},
                        .stride = {draw(trial, "down", 1, 2), draw(trial, "right", 1, 2)},
                        .padding = {draw(trial, "top", 0, side / 2), draw(trial, "left", 0, side / 2)}};
    return KernelSpec{.op = Conv{draw(trial, "outputs", 60, 700 / side), window},
                      .input = {draw(trial, "inputs", 60, 700 / side), draw(trial, "height", 9, 16), 17},
                      .sample_counts = {draw(trial, "samples", 3, 5), 5}};
  });
}

TEST(LargeLayers, AWideBorderIsNotCopiedOut) {
  const Conv op{8, {.kernel = {3, 3}, .padding = {300, 300}, .dilation = {300, 300}}};
  for (const Pass pass : {Pass::Inference, Pass::BackwardData, Pass::BackwardWeights})
    EXPECT_LT(make_device(DeviceKind::Cpu)->make_kernel({op, pass, {40, 9, 11}, {13}})->scratch_bytes(), 1 << 24);
}

TEST(LargeLayers, TheDirectDenseLayerMatchesOneDnn) {
  try_algorithm("direct", 8, [](uint64_t trial) {
    const bool is_wide = trial % 4 < 2;
    return KernelSpec{.op = Dense{draw(trial, "outputs", 260, 330)},
                      .input = {16 * draw(trial, "inputs", is_wide ? 70 : 2, is_wide ? 150 : 32)},
                      .sample_counts = {draw(trial, "samples", 70, 300), 300}};
  });
}

}  // namespace
}  // namespace convoy
