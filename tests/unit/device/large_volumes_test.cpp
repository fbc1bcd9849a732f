// Ops on volumes at sizes that take several blocks or calls, and what the table of cases cannot show of embeddings and
// masked pools.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "device/cuda_devices.h"
#include "device/op_trials.h"
#include "support/errors.h"

namespace convoy {
namespace {

constexpr Window3d kSameVolume{.kernel = {3, 3, 3}, .padding = {1, 1, 1}};

template <typename Work>
void in_worker_of(int threads, const Work& work) {
  std::thread([&] {
    const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
    device->enter_worker(threads);
    EXPECT_NO_THROW(work(*device));
  }).join();
}

Tensors answers_of(const KernelSpec& spec, const Tensors& given, int threads) {
  Tensors answers;
  in_worker_of(threads, [&](const Device& device) {
    answers = KernelHarness(device, spec).run(given, {spec.sample_counts[0], true});
  });
  return answers;
}

/// `oracle(spec, given)` gives the answers to two samples, with accumulated gradients.
template <typename Oracle>
void expect_answers_on_any_threads(const OpCase& test, const Oracle& oracle) {
  for (const Pass pass : training_passes(test.op, test.input)) {
    SCOPED_TRACE(fmt::format("{} of {} on {}", kPassNames.name(pass), describe(test.op), shape_text(test.input)));
    const KernelSpec spec = spec_of(test, pass, {2});
    const Tensors given = random_operands(spec, 2, RandomKey());
    const Tensors alone = answers_of(spec, given, 1);
    const Tensors shared = answers_of(spec, given, 3);
    for (const auto& [role, expected] : oracle(spec, given)) {
      EXPECT_TRUE(matches(alone.at(role), expected, true)) << kRoleNames.name(role);
      EXPECT_TRUE(same_bits(shared.at(role), alone.at(role))) << kRoleNames.name(role);
    }
  }
}

TEST(LargeVolumes, SlicesMatchTheReference) {
  const Window3d doubling{.kernel = {2, 2, 2}, .stride = {2, 2, 2}};
  for (const OpCase& test : std::vector<OpCase>{
           {Conv3d{2, {.kernel = {3, 1, 2}, .padding = {1, 0, 0}}}, {3, 23, 60, 50}},
           {Conv3d{2, {}}, {8, 21, 60, 50}},
           {ConvTranspose3d{4, doubling}, {3, 23, 30, 28}},
       }) {
    expect_answers_on_any_threads(test, [&](const KernelSpec& spec, const Tensors& given) {
      return reference_answer(test, spec.pass, given, {2, true});
    });
  }
}

// The reference is too slow for these.
TEST(LargeVolumes, WinogradMatchesSlices) {
  for (const OpCase& test : std::vector<OpCase>{
           {Conv3d{29, kSameVolume}, {16, 21, 18, 23}},
           {Conv3d{80, kSameVolume}, {45, 11, 15, 13}},
           {Conv3d{75, {.kernel = {3, 3, 3}, .padding = {0, 1, 2}}}, {140, 22, 16, 14}},
       }) {
    expect_answers_on_any_threads(test, [&](KernelSpec spec, const Tensors& given) {
      EXPECT_EQ(cpu::algorithm_for(spec).name, "winograd");
      spec.allows_winograd = false;
      return answers_of(spec, given, 1);
    });
  }
}

TEST(LargeVolumes, ScratchIsAFractionOfASample) {
  const Shape input{32, 128, 128, 128};
  const Window3d halving{.kernel = {2, 2, 2}, .stride = {2, 2, 2}};
  in_worker_of(2, [&](const Device& device) {
    for (const Op& op : {Op(Conv3d{32, kSameVolume}), Op(Conv3d{64, halving}), Op(ConvTranspose3d{8, halving})}) {
      for (const Pass pass : training_passes(op, input))
        EXPECT_LT(device.make_kernel({op, pass, input, {2}})->scratch_bytes(), 4 * element_count(input) / 16);
    }
  });
}

TEST(LargeVolumes, CudaTakesManySlicesInSeveralCalls) {
  on_cuda(Precision::F32, [](const Device& device) {
    for (const OpCase& test : std::vector<OpCase>{
             {Conv3d{3, kSameVolume}, {2, 701, 1, 3}},
             {Conv3d{3, {}}, {3, 701, 1, 3}},
             {ConvTranspose3d{3, {.kernel = {3, 1, 2}, .stride = {2, 1, 2}}}, {2, 701, 1, 3}},
         }) {
      for (const Pass pass : training_passes(test.op, test.input)) {
        const KernelSpec spec = spec_of(test, pass, {1, 3});
        expect_answers(device, test, spec, trials_of(test, spec));
      }
    }
  });
}

TEST(EmbeddingGradient, SumsLeavesInATreeAndTakesATileOfRows) {
  constexpr int64_t kWidth = 5;
  constexpr int64_t kLength = 3;
  constexpr Range kTile{2, 7};
  const std::vector<int64_t> starts{0, 2, 3, 5, 7, 8, 10, 12, 14};
  const OpCase test{Embedding{.categories = 9, .width = kWidth}, {kLength}, {-1, 0, 2, 3, 3, 3, 3, 4, 5, 8, 9}};
  Tensors given = draw_tensors(test, starts.back());
  KernelSpec spec = spec_of(test, Pass::BackwardWeights, {1, 2});
  spec.sums_leaves = true;
  in_worker_of(1, [&](const Device& device) {
    const std::unique_ptr<Kernel> kernel = device.make_kernel(spec);
    const DeviceBuffer scratch = device.allocate(kernel->scratch_bytes());
    const auto gradient_of = [&](size_t first, size_t leaves) {
      Floats gradient(kTile.size() * kWidth, kNan);
      KernelArgs args{.scratch = scratch.bytes(),
                      .samples = starts[first + leaves] - starts[first],
                      .channels = kTile,
                      .leaves = std::span(starts).subspan(first, leaves + 1)};
      args.bind(Role::Input, &given[Role::Input][starts[first] * kLength]);
      args.bind(Role::OutputGradient, &given[Role::OutputGradient][starts[first] * kLength * kWidth]);
      args.bind(Role::WeightGradient, gradient.data());
      kernel->run(args);
      return gradient;
    };
    std::vector<Floats> sums;
    for (size_t leaf = 0; leaf < 8; ++leaf) sums.push_back(gradient_of(leaf, 1));
    for (size_t step = 1; step < 8; step *= 2) {
      for (size_t leaf = 0; leaf < 8; leaf += 2 * step)
        std::ranges::transform(sums[leaf], sums[leaf + step], sums[leaf].begin(), std::plus());
    }
    EXPECT_TRUE(same_bits(gradient_of(0, 8), sums[0]));
    const Floats whole = reference_answer(test, spec.pass, given, {starts.back()}).at(Role::WeightGradient);
    EXPECT_TRUE(matches(sums[0], {&whole[kTile.begin * kWidth], &whole[kTile.end * kWidth]}, true));
  });
}

TEST(Embedding, RefusesIndicesOf16Bits) {
  KernelArgs args{.samples = 1};
  args.bind(Role::Input, nullptr, true);
  const KernelSpec spec{Embedding{.categories = 2, .width = 1}, Pass::Forward, {1}, {1}};
  EXPECT_TRUE(fails_with("rounded to 16 bits", [&] { make_device(DeviceKind::Cpu)->make_kernel(spec)->run(args); }));
}

/// The first sample has two items that count and one of NaN that does not. In the second, none counts.
void expect_masked_items_to_be_ignored(const Device& device) {
  const Tensors given{{Role::Input, {-2, kNan, -4, 1, 2, 3}}, {Role::Other, {1, 0, -7, 0, -0.0F, 0}}};
  for (const auto& [op, expected] : {std::pair<Op, float>{MaskedAvgPool{}, -3}, {MaskedMaxPool{}, -2}}) {
    KernelHarness kernel(device, {op, Pass::Forward, {1, 3}, {2}, false, {1, 3}});
    EXPECT_EQ(kernel.run(given, {2}).at(Role::Output), (Floats{expected, 0})) << describe(op);
  }
}

void expect_zeros_outside_the_table(const Device& device) {
  const Tensors given{{Role::Input, {1, -1, kNan, 2, 0}}, {Role::Weight, {3, 5}}};
  KernelHarness kernel(device, {Embedding{.categories = 2, .width = 1}, Pass::Forward, {5}, {1}});
  EXPECT_EQ(kernel.run(given, {}).at(Role::Output), (Floats{5, 0, 0, 0, 3}));
}

void expect_only_real_items(const Device& device) {
  expect_masked_items_to_be_ignored(device);
  expect_zeros_outside_the_table(device);
}

TEST(MissingItems, CountForNothingOnTheReference) { expect_only_real_items(*make_device(DeviceKind::Reference)); }
TEST(MissingItems, CountForNothingOnTheCpu) { on_every_cpu(expect_only_real_items); }
TEST(MissingItems, CountForNothingOnTheCpuInBf16) { on_bf16_cpu(expect_only_real_items); }
TEST(MissingItems, CountForNothingOnCudaInBf16) { on_cuda(Precision::Bf16, expect_only_real_items); }

}  // namespace
}  // namespace convoy
