// Finite differences tie the backward passes to the forward ones. These tie the forward ones to their definitions.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "device/kernel_harness.h"

namespace convoy {
namespace {

Floats forward_of(const Op& op, const Shape& input, const Tensors& given, const CallSettings& settings = {}) {
  return run_on_reference(op, input, Pass::Forward, given, settings).at(Role::Output);
}

TEST(Reference, DenseWeightsAreOutputsByInputs) {
  const Tensors given{{Role::Input, {1, 10, 100}}, {Role::Weight, {1, 2, 3, 4, 5, 6}}, {Role::Bias, {0.5, -1}}};
  EXPECT_EQ(forward_of(Dense{2}, {3}, given), (Floats{321.5, 653}));
}

TEST(Reference, ConvCorrelatesWithoutFlippingAndPadsWithZeros) {
  const Conv op{1, {.kernel = {2, 2}, .stride = {1, 2}, .padding = {0, 1}}, false};
  const Tensors given{{Role::Input, {1, 2, 3, 4, 5, 6}}, {Role::Weight, {1000, 100, 10, 1}}};
  EXPECT_EQ(forward_of(op, {1, 2, 3}, given), (Floats{104, 2356}));
}

TEST(Reference, ConvTakesChannelsLastAndWeightsInPyTorchOrder) {
  const Tensors given{
      {Role::Input, {1, 2, 3, 4}}, {Role::Weight, {1000, 100, 10, 1, 0, 1, 0, 0}}, {Role::Bias, {0, 0.5}}};
  EXPECT_EQ(forward_of(Conv{2, {.kernel = {1, 2}}}, {2, 1, 2}, given), (Floats{1324, 3.5}));
}

TEST(Reference, MaxPoolRecordsTheFirstWinnerAndIgnoresPadding) {
  const MaxPool op{.window = {.kernel = {2, 2}, .stride = {2, 2}, .padding = {0, 1}}};
  const Tensors written = run_on_reference(op, {1, 2, 3}, Pass::Forward, {{Role::Input, {-4, 1, 5, -2, 5, 0}}});
  EXPECT_EQ(written.at(Role::Output), (Floats{-2, 5}));
  EXPECT_EQ(std::bit_cast<int32_t>(written.at(Role::Record)[0]), 3);
  EXPECT_EQ(std::bit_cast<int32_t>(written.at(Role::Record)[1]), 2);
}

TEST(Reference, AvgPoolCountsPaddingAsZeros) {
  const AvgPool op{.window = {.kernel = {2, 2}, .stride = {2, 2}, .padding = {0, 1}}};
  EXPECT_EQ(forward_of(op, {1, 2, 3}, {{Role::Input, {1, 2, 3, 4, 5, 6}}}), (Floats{1.25, 4}));
}

TEST(Reference, FlattenGoesChannelByChannel) {
  EXPECT_EQ(forward_of(Flatten{}, {2, 1, 3}, {{Role::Input, {1, 10, 2, 20, 3, 30}}}), (Floats{1, 2, 3, 10, 20, 30}));
}

TEST(Reference, ActivationsHaveTheirKnownValues) {
  const std::map<ActivationKind, Floats> answers{{ActivationKind::Relu, {0, 2}},
                                                 {ActivationKind::Elu, {-0.63212056, 2}},
                                                 {ActivationKind::Tanh, {-0.76159416, 0.96402758}},
                                                 {ActivationKind::Sigmoid, {0.26894142, 0.88079708}},
                                                 {ActivationKind::Gelu, {-0.15865525, 1.95449974}}};
  for (const auto& [kind, expected] : answers) {
    const Floats found = forward_of(Activation{.kind = kind}, {2}, {{Role::Input, {-1, 2}}});
    for (size_t i = 0; i < 2; ++i) EXPECT_FLOAT_EQ(found[i], expected[i]) << kActivationNames.name(kind);
  }
}

TEST(Reference, LossesAreOnePerSampleAndUnscaled) {
  const Floats entropy = forward_of(Loss{.kind = LossKind::CrossEntropy}, {3},
                                    {{Role::Input, {1, 2, 3, 1000, 1000, 0}}, {Role::Target, {0, 1}}}, {2});
  EXPECT_FLOAT_EQ(entropy[0], 2.40760596);
  EXPECT_FLOAT_EQ(entropy[1], std::log(2.0F));
  EXPECT_EQ(forward_of(Loss{.kind = LossKind::Mse}, {2}, {{Role::Input, {1, 5}}, {Role::Target, {2, 2}}}), Floats{5});
}

Floats dropped_ones(double rate, int64_t width, const CallSettings& settings) {
  return forward_of(Dropout{.rate = rate}, {width}, {{Role::Input, Floats(width * settings.samples, 1)}}, settings);
}

TEST(Dropout, KeepsItsShareAndScalesItUp) {
  for (const double rate : {0.0, 0.1, 0.5, 0.9}) {
    const Floats output = dropped_ones(rate, 1000, {.samples = 100});
    const auto kept = std::ranges::count(output, static_cast<float>(1 / (1 - rate)));
    EXPECT_EQ(kept + std::ranges::count(output, 0.0F), 100'000);
    EXPECT_NEAR(kept / 1e5, 1 - rate, 4 * std::sqrt(rate * (1 - rate) / 1e5));
  }
}

TEST(Dropout, MasksAreIndependentAcrossPositionsAndKeys) {
  constexpr int64_t kWidth = 10'000;
  const Floats mask = dropped_ones(0.5, kWidth, {.first_position = 0});
  for (const CallSettings& settings :
       {CallSettings{.first_position = 1}, CallSettings{.first_position = int64_t{1} << 32},
        CallSettings{.first_position = 0, .key = RandomKey(8)}}) {
    const Floats other = dropped_ones(0.5, kWidth, settings);
    double alike = 0;
    for (int64_t i = 0; i < kWidth; ++i) alike += mask[i] == other[i] ? 1 : 0;
    EXPECT_NEAR(alike / kWidth, 0.5, 0.02);
  }
}

TEST(Dropout, MasksDoNotDependOnHowSamplesAreGrouped) {
  Floats pieces;
  for (const Range group : {Range{40, 41}, Range{41, 45}, Range{45, 47}}) {
    const Floats piece = dropped_ones(0.5, 37, {.samples = group.size(), .first_position = group.begin});
    pieces.insert(pieces.end(), piece.begin(), piece.end());
  }
  EXPECT_EQ(pieces, dropped_ones(0.5, 37, {.samples = 7, .first_position = 40}));
}

}  // namespace
}  // namespace convoy
