// What the table of ops cannot show of the GPU's kernels.

#include <gtest/gtest.h>

#include "device/cuda/indexing.h"
#include "device/cuda_devices.h"
#include "device/op_trials.h"

namespace convoy {
namespace {

class CudaKernels : public testing::TestWithParam<Precision> {};

TEST_P(CudaKernels, FollowTheLiveStepWhenReplayed) {
  constexpr int64_t kSamples = 3;
  const LiveStep live{RandomKey(21), int64_t{1} << 33, 8};
  const CallSettings replayed{.samples = kSamples, .is_recorded = true, .live = live, .layer_key = 5};
  const CallSettings direct{.samples = kSamples,
                            .first_position = live.first_position + replayed.first_position,
                            .loss_scale = live.loss_scale * replayed.loss_scale,
                            .key = live.key.with(replayed.layer_key)};
  on_cuda(GetParam(), [&](const Device& device) {
    for (const OpCase& test : {OpCase{Dropout{}, {37}}, OpCase{Dropout{}, {64}}, OpCase{Loss{}, {10}},
                               OpCase{Loss{.kind = LossKind::Huber}, {10}}, OpCase{Loss{}, {40, 3}},
                               OpCase{Attention{{4, 2}, true, false, 0.3}, {24, 9}}}) {
      Tensors given = draw_tensors(test, kSamples);
      round_operands(test.op, GetParam(), given);
      for (const Pass pass : training_passes(test.op, test.input)) {
        expect_answers(device, test, spec_of(test, pass, {kSamples}),
                       {{replayed, given, reference_answer(test, pass, given, direct)}}, GetParam());
      }
    }
  });
}

TEST_P(CudaKernels, PassNoGradientThroughABoundThatSixteenBitsCannotHold) {
  for (const float bound : {0.7F, 0.3F, 0.1F}) {  // some round up, and some down
    const OpCase clip{Activation{.kind = ActivationKind::Clip, .low = -bound, .high = bound}, {3}};
    on_cuda(GetParam(), [&](const Device& device) {
      Tensors tensors{{Role::Input, {-1, 0, 1}}, {Role::OutputGradient, {1, 1, 1}}};
      for (const Pass pass : {Pass::Forward, Pass::BackwardData})
        tensors.merge(KernelHarness(device, spec_of(clip, pass, {1})).run(tensors, {}));
      EXPECT_EQ(tensors.at(Role::InputGradient), (Floats{0, 1, 0})) << bound;
    });
  }
}

// Columns are cut up for the largest batch. With one of this size they are as long as they ever get.
TEST_P(CudaKernels, MadeForAHugeBatchRunASmallOne) {
  on_cuda(GetParam(), [&](const Device& device) {
    const OpCase test{BatchNorm{}, {8, 23, 25}};
    for (const Pass pass : passes_of(test)) {
      std::vector<Trial> trials = trials_of(test, spec_of(test, pass, {2}), GetParam());
      trials.resize(1);
      expect_answers(device, test, spec_of(test, pass, {2, 60'000}), trials, GetParam());
    }
  });
}

TEST(Divisor, AgreesWithDivisionUpToTheLargestTensor) {
  const RandomKey key(3);
  std::vector<int64_t> divisors{cuda::kMostValues};
  for (int bits = 1; bits < 31; ++bits) {
    const int64_t power = int64_t{1} << bits;
    divisors.insert(divisors.end(), {power - 1, power, power + 1});
    for (int draw = 0; draw < 50; ++draw) divisors.push_back(power + key.with(bits).bits32(draw) % power);
  }
  for (const int64_t value : divisors) {
    const cuda::Divisor divisor(value);
    // The error grows with the number, and matters most just below a multiple.
    const int64_t multiple = cuda::kMostValues / value * value;
    for (const int64_t number : {int64_t{0}, value - 1, value, multiple - 1, multiple, cuda::kMostValues}) {
      ASSERT_EQ(static_cast<cuda::Index>(number) / divisor, number / value) << number << " / " << value;
      ASSERT_EQ(static_cast<cuda::Index>(number) % divisor, number % value) << number << " % " << value;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(In, CudaKernels, testing::Values(Precision::F32, Precision::Bf16, Precision::F16),
                         [](const auto& instance) { return std::string(kPrecisionNames.name(instance.param)); });

}  // namespace
}  // namespace convoy
