// Dense layers, convolutions and the layers of transformers on a GPU, where the table of ops does not reach.

#include <gtest/gtest.h>

#include "device/cuda_devices.h"
#include "device/op_trials.h"

namespace convoy {
namespace {

void expect_every_pass(const Device& device, const OpCase& test, const std::vector<int64_t>& counts,
                       Precision precision) {
  SCOPED_TRACE(describe(test.op) + " on " + shape_text(test.input));
  for (const Pass pass : training_passes(test.op, test.input)) {
    const KernelSpec spec = spec_of(test, pass, counts);
    expect_answers(device, test, spec, trials_of(test, spec, precision), precision);
  }
}

/// Each end of each axis has a padding of its own, which may be wider than the window.
OpCase random_convolution(RandomKey key) {
  uint32_t draws = 0;
  const auto from = [&](int64_t least, int64_t most) { return least + key.bits32(draws++) % (most - least + 1); };
  const int64_t groups = from(1, 3);
  Conv op{groups * from(1, 4), {}, from(0, 1) == 1, groups};
  Shape input{groups * from(1, 4), 0, 0};
  Window& window = op.window;
  Window::Pair after{};
  for (size_t axis = 0; axis < 2; ++axis) {
    window.kernel[axis] = from(1, 3);
    window.stride[axis] = from(1, 3);
    window.dilation[axis] = from(1, 2);
    window.padding[axis] = from(0, 3);
    after[axis] = from(0, 3);
    input[axis + 1] = std::max<int64_t>(1, window.reach(axis) - window.padding[axis] - after[axis]) + from(0, 4);
  }
  window.end_padding = after;
  return {op, input};
}

class CudaProducts : public testing::TestWithParam<Precision> {};

TEST_P(CudaProducts, TakeAnyWindow) {
  on_cuda(GetParam(), [&](const Device& device) {
    for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed)
      expect_every_pass(device, random_convolution(RandomKey(seed)), {2}, GetParam());
  });
}

// The smaller batch of each takes one stage, and the larger two.
TEST_P(CudaProducts, SumTheBiasGradientOfManyRows) {
  on_cuda(GetParam(), [&](const Device& device) {
    expect_every_pass(device, {Dense{3}, {2}}, {1024, 1025}, GetParam());
    expect_every_pass(device, {Dense{520}, {1}}, {504, 505}, GetParam());
    expect_every_pass(device, {Conv{8, {}}, {1, 25, 27}}, {1, 50}, GetParam());
  });
}

TEST_P(CudaProducts, AttendInSeveralBlocksOfQueries) {
  on_cuda(GetParam(), [&](const Device& device) {
    for (const bool is_causal : {false, true})
      expect_every_pass(device, {Attention{{4, 2}, is_causal, true, 0.25}, {16, 261}, {}, {1, 261}}, {2}, GetParam());
  });
}

// The scores of 512 heads fill the scratch memory, so the second sample's heads are cut in two.
TEST(CudaAttention, TakesAFewHeadsAtATime) {
  on_cuda(Precision::F32, [&](const Device& device) {
    const OpCase test{Attention{{260, 260}, true, false, 0.25}, {780, 121}};
    const Tensors given = draw_tensors(test, 2);
    const Trial trial{{2}, given, reference_answer(test, Pass::BackwardData, given, {2})};
    expect_answers(device, test, spec_of(test, Pass::BackwardData, {2}), {trial});
  });
}

TEST(CudaAttention, NeedsScratchMemoryInProportionToTheLength) {
  on_cuda(Precision::Bf16, [&](const Device& device) {
    const OpCase test{Attention{{8, 8}, true}, {1536, 65'536}};
    const int64_t input_bytes = 2 * element_count(test.input);
    EXPECT_LT(device.make_kernel(spec_of(test, Pass::BackwardData, {4}))->scratch_bytes(), input_bytes);
  });
}

TEST_P(CudaProducts, ScoreTokensAgainstALargeVocabulary) {
  on_cuda(GetParam(), [&](const Device& device) {
    expect_every_pass(device, {Loss{}, {5003, 7}}, {3}, GetParam());
    expect_every_pass(device, {Loss{.smoothing = 0.1F, .is_weighted = true}, {32, 70}}, {3}, GetParam());
    expect_every_pass(device, {Loss{.kind = LossKind::Huber}, {33, 6}}, {3}, GetParam());
  });
}

TEST_P(CudaProducts, SumTheGradientOfACommonToken) {
  on_cuda(GetParam(), [&](const Device& device) {
    const OpCase test{
        .op = Embedding{.categories = 5, .width = 3}, .input = {200}, .input_values = {-1, 0, 2, 2, 2, 4}};
    expect_every_pass(device, test, {1, 4}, GetParam());
  });
}

TEST_P(CudaProducts, RepeatTheirBitsOnADeterministicDevice) {
  const OpCase test{Conv{16, {.kernel = {3, 3}, .padding = {1, 1}}}, {8, 13, 11}};
  constexpr int64_t kSamples = 5;
  const Tensors given = draw_tensors(test, kSamples);
  on_cuda(GetParam(), [&](const Device& /*timed*/) {
    const auto open = [] { return make_device(DeviceKind::Cuda, {.precision = GetParam(), .is_deterministic = true}); };
    const std::unique_ptr<Device> one = open();
    const std::unique_ptr<Device> other = open();
    expect_every_pass(*one, test, {kSamples}, GetParam());
    for (const Pass pass : training_passes(test.op, test.input)) {
      const KernelSpec spec = spec_of(test, pass, {kSamples});
      const Tensors first = KernelHarness(*one, spec).run(given, {kSamples});
      for (const auto& [role, values] : KernelHarness(*other, spec).run(given, {kSamples}))
        EXPECT_TRUE(same_bits(values, first.at(role))) << kRoleNames.name(role);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(In, CudaProducts, testing::Values(Precision::F32, Precision::Bf16, Precision::F16),
                         [](const auto& instance) { return std::string(kPrecisionNames.name(instance.param)); });

}  // namespace
}  // namespace convoy
