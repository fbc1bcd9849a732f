// Our own products at sizes that take several blocks, for which the reference is too slow. The oracle is oneDNN.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "device/op_trials.h"

namespace convoy {
namespace {

int64_t draw(uint64_t trial, std::string_view name, int64_t least, int64_t most) {
  return least + static_cast<int64_t>(RandomKey(trial).with(name).bits(0) % (most - least + 1));
}

/// oneDNN gets floats, and a dense layer as a convolution of one pixel.
Tensors onednns_answers(KernelSpec spec, const Tensors& given, const CallSettings& settings) {
  spec.algorithm = "onednn";
  if (const auto* dense = std::get_if<Dense>(&spec.op)) {
    spec.op = Conv{dense->outputs, {.kernel = {1, 1}}, dense->bias};
    spec.input = {spec.input[0], 1, 1};
  }
  return KernelHarness(*make_device(DeviceKind::Cpu), spec).run(given, settings);
}

void expect_onednns_answers(Precision precision, const KernelSpec& spec, bool accumulate) {
  SCOPED_TRACE(fmt::format("{} of {} on {} in {}", kPassNames.name(spec.pass), describe(spec.op),
                           shape_text(spec.input), kPrecisionNames.name(precision)));
  const CallSettings settings{spec.sample_counts.front(), accumulate};
  Tensors given = random_operands(spec, settings.samples, RandomKey());
  round_operands(spec.op, precision, given);
  const std::unique_ptr<Device> device = make_cpu_device(precision);
  const Tensors found = KernelHarness(*device, spec).run(given, settings);
  for (const auto& [role, expected] : onednns_answers(spec, given, settings)) {
    EXPECT_TRUE(matches(found.at(role), expected, true, rounding_of(*device, spec.op, role, precision, accumulate)))
        << kRoleNames.name(role);
  }
}

/// Odd trials have two threads. `layer_of(trial)` gives the op, its input and the sample counts.
template <typename LayerOf>
void try_algorithm(const std::string& algorithm, uint64_t trials, const LayerOf& layer_of) {
  for (uint64_t trial = 0; trial < trials; ++trial) {
    std::thread([&] {
      make_device(DeviceKind::Cpu)->enter_worker(trial % 2 == 0 ? 1 : 2);
      KernelSpec spec = layer_of(trial);
      spec.algorithm = algorithm;
      for (const Pass pass : {Pass::Forward, Pass::BackwardData, Pass::BackwardWeights}) {
        spec.pass = pass;
        EXPECT_NO_THROW(expect_onednns_answers(Precision::F32, spec, trial % 3 == 0));
        if (allow_emulated_cpu_bf16(true)) {
          EXPECT_NO_THROW(expect_onednns_answers(Precision::Bf16, spec, trial % 3 == 0));
        }
        allow_emulated_cpu_bf16(false);
      }
    }).join();
  }
}

TEST(LargeLayers, WinogradMatchesOneDnn) {
  try_algorithm("winograd", 8, [](uint64_t trial) {
    const int64_t least = trial % 4 < 2 ? 70 : 144;  // large filters are taken in pieces
    const Window window{.kernel = {3, 3}, .padding = {draw(trial, "top", 0, 2), draw(trial, "left", 0, 2)}};
    return KernelSpec{.op = Conv{draw(trial, "outputs", least, least + 58), window},
                      .input = {draw(trial, "inputs", least, least + 58), draw(trial, "height", 14, 21),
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
                      .input = {draw(trial, "inputs", is_wide ? 1100 : 30, is_wide ? 2400 : 500)},
                      .sample_counts = {draw(trial, "samples", 70, 300), 300}};
  });
}

}  // namespace
}  // namespace convoy
