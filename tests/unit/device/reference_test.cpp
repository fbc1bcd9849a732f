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

TEST(Reference, FlattenMayGoPixelByPixel) {
  const Floats image{1, 10, 2, 20, 3, 30};
  EXPECT_EQ(forward_of(Flatten{.channels_last = true}, {2, 1, 3}, {{Role::Input, image}}), image);
}

TEST(Reference, ReshapeAndTransposeGoByShapeAndNotByMemory) {
  const Tensors given{{Role::Input, {1, 4, 2, 5, 3, 6}}};  // [[1, 2, 3], [4, 5, 6]]
  EXPECT_EQ(forward_of(Reshape{.shape = {3, 2}}, {2, 3}, given), (Floats{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(forward_of(Transpose{.axes = {1, 0}}, {2, 3}, given), (Floats{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(forward_of(Transpose{.axes = {2, 0, 1}}, {2, 1, 3}, given), (Floats{1, 2, 3, 4, 5, 6}));
}

TEST(Reference, PadHasFourModesAndMayCut) {
  const auto padded = [](PadMode mode, int64_t before) {
    return forward_of(Pad{.before = {before}, .after = {1}, .mode = mode, .value = 9}, {3}, {{Role::Input, {1, 2, 3}}});
  };
  EXPECT_EQ(padded(PadMode::Constant, 2), (Floats{9, 9, 1, 2, 3, 9}));
  EXPECT_EQ(padded(PadMode::Constant, -1), (Floats{2, 3, 9}));
  EXPECT_EQ(padded(PadMode::Reflect, 2), (Floats{3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(padded(PadMode::Replicate, 2), (Floats{1, 1, 1, 2, 3, 3}));
  EXPECT_EQ(padded(PadMode::Circular, 4), (Floats{3, 1, 2, 3, 1, 2, 3, 1}));
}

TEST(Reference, JoinsRepeatAndConcatenateByShape) {
  const auto joined = [](const Op& op, const Shape& other) {
    const Tensors given{{Role::Input, {1, 2, 3, 4}}, {Role::Other, {10, 20}}};  // [[1, 3], [2, 4]]
    return run_on_reference(op, {2, 2}, Pass::Forward, given, {}, other).at(Role::Output);
  };
  EXPECT_EQ(joined(Add{}, {2, 1}), (Floats{11, 22, 13, 24}));
  EXPECT_EQ(joined(Multiply{}, {1, 2}), (Floats{10, 20, 60, 80}));
  EXPECT_EQ(joined(Concat{}, {1, 2}), (Floats{1, 2, 10, 3, 4, 20}));
  EXPECT_EQ(joined(Concat{.axis = 1}, {2, 1}), (Floats{1, 2, 3, 4, 10, 20}));
}

TEST(Reference, AConstantIsStoredInPyTorchOrder) {
  EXPECT_EQ(forward_of(Constant{.shape = {2, 2}}, {}, {{Role::Weight, {1, 2, 3, 4}}}, {2}),
            (Floats{1, 3, 2, 4, 1, 3, 2, 4}));
}

TEST(Reference, BatchNormTakesMeansThenVariancesAndAppliesThoseItIsGiven) {
  Tensors given{{Role::Input, {1, 10, 3, 30}}, {Role::Weight, {2, 1}}, {Role::Bias, {0, 5}}};
  const BatchNorm op{.epsilon = 1};
  EXPECT_EQ(run_on_reference(op, {2, 2}, Pass::Sums, given).at(Role::Statistics), (Floats{2, 20, 1, 100}));
  given[Role::Statistics] = {1, 10, 3, 99};
  EXPECT_EQ(forward_of(op, {2, 2}, given), (Floats{0, 5, 2, 7}));
}

TEST(Reference, LayerNormTakesAPixelAndGroupNormNeighbouringChannels) {
  const SampleNorm plain{.epsilon = 1e-30, .affine = false};
  const Tensors given{{Role::Input, {1, 3, 20, 10}}};
  EXPECT_EQ(forward_of(LayerNorm{plain}, {2, 2}, given), (Floats{-1, 1, 1, -1}));
  EXPECT_EQ(forward_of(GroupNorm{plain, 2}, {2, 2}, given), (Floats{-1, -1, 1, 1}));
  EXPECT_EQ(forward_of(GroupNorm{plain, 2}, {4}, given), (Floats{-1, 1, 1, -1}));
}

TEST(Reference, ConvGroupsReadTheirOwnChannelsAndDilationLeavesGaps) {
  const Conv op{2, {.kernel = {1, 2}, .end_padding = Window::Pair{0, 1}, .dilation = {1, 2}}, false, 2};
  const Tensors given{{Role::Input, {1, 4, 2, 5, 3, 6}}, {Role::Weight, {10, 1, 1000, 100}}};
  EXPECT_EQ(forward_of(op, {2, 1, 3}, given), (Floats{13, 4600, 20, 5000}));
}

TEST(Reference, AvgPoolNeverCountsWhatHangsOverThePadding) {
  AvgPool op{.window = {.kernel = {1, 3}, .stride = {1, 2}, .padding = {0, 1}, .ceil_mode = true}};
  const Tensors given{{Role::Input, {3, 6, 9, 12}}};
  EXPECT_EQ(forward_of(op, {1, 1, 4}, given), (Floats{3, 9, 6}));
  op.count_padding = false;
  EXPECT_EQ(forward_of(op, {1, 1, 4}, given), (Floats{4.5, 9, 12}));
}

TEST(Reference, ActivationsHaveTheirKnownValues) {
  const std::map<ActivationKind, Floats> answers{{ActivationKind::Relu, {0, 2}},
                                                 {ActivationKind::Elu, {-0.63212056, 2}},
                                                 {ActivationKind::Tanh, {-0.76159416, 0.96402758}},
                                                 {ActivationKind::Sigmoid, {0.26894142, 0.88079708}},
                                                 {ActivationKind::Gelu, {-0.15865525, 1.95449974}},
                                                 {ActivationKind::GeluTanh, {-0.15880801, 1.95459769}},
                                                 {ActivationKind::Silu, {-0.26894142, 1.76159416}},
                                                 {ActivationKind::LeakyRelu, {-0.01, 2}},
                                                 {ActivationKind::HardSwish, {-0.33333333, 1.66666667}},
                                                 {ActivationKind::HardSigmoid, {0.33333333, 0.83333333}}};
  for (const auto& [kind, expected] : answers) {
    const Floats found = forward_of(Activation::usual(kind), {2}, {{Role::Input, {-1, 2}}});
    for (size_t i = 0; i < 2; ++i) EXPECT_FLOAT_EQ(found[i], expected[i]) << kActivationNames.name(kind);
  }
}

TEST(Reference, LossesAreASumAndAWeightForEachSample) {
  const Floats entropy = forward_of(Loss{.kind = LossKind::CrossEntropy}, {3},
                                    {{Role::Input, {1, 2, 3, 1000, 1000, 0}}, {Role::Target, {0, 1}}}, {2});
  EXPECT_FLOAT_EQ(entropy[0], 2.40760596);
  EXPECT_FLOAT_EQ(entropy[2], std::log(2.0F));
  EXPECT_EQ(forward_of(Loss{.kind = LossKind::Mse}, {2}, {{Role::Input, {1, 5}}, {Role::Target, {2, 2}}}),
            (Floats{5, 1}));
  EXPECT_EQ(forward_of(Loss{.kind = LossKind::Mse, .is_weighted = true}, {2},
                       {{Role::Input, {1, 5}}, {Role::Target, {NAN, 2, 3}}}),
            (Floats{13.5, 1.5}));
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
