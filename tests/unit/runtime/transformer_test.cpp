// Whole transformers on padded text: packing, tied weights and the first token's shortcut.

#include <gtest/gtest.h>

#include "device/cpu/cpu_device.h"
#include "graph/graph_text.h"
#include "graph/presets/transformer_blocks.h"
#include "support/errors.h"
#include "support/passes.h"

namespace convoy {
namespace {

constexpr int64_t kVocabulary = 300;
constexpr int64_t kTextClasses = 3;

enum class TextHead : uint8_t { First, Last, Mean, NextToken };

struct TextProblem {
  TextProblem(TextHead text_head, int64_t width, int64_t mlp_width, int64_t longest, int64_t texts)
      : head(text_head), length(longest), samples(texts) {
    const bool is_llama = head == TextHead::NextToken || head == TextHead::Last;
    graph.inputs = {{kTokenIdsName, {length}}, {kTokenMaskName, {1, length}}, {kTokenTypesName, {length}}};
    graph.layers = {{"words", Embedding{{}, kVocabulary, width}}};
    if (!is_llama) {
      graph.layers.insert(graph.layers.end(), {{"types", Embedding{{}, 2, width}, {kTokenTypesName}},
                                               {"sum", Add{}, {"words", "types"}},
                                               {"positions", Positions{{}, length + 5, 2}}});
    }
    add_transformer_blocks({.layers = 2,
                            .width = width,
                            .head_width = 6,
                            .mlp_width = mlp_width,
                            .attention = {{4, is_llama ? 2 : 4}, is_llama, false, 0.1},
                            .rotary = is_llama ? std::optional(Rotary()) : std::nullopt,
                            .norm = is_llama ? LayerNorm::rms(1e-5) : LayerNorm(),
                            .is_pre_norm = is_llama,
                            .is_gated = is_llama,
                            .attention_branch_dropout = 0.1,
                            .mlp_branch_dropout = 0.2,
                            .init_std = 1 / std::sqrt(static_cast<double>(width + mlp_width))},
                           head == TextHead::NextToken ? "" : kTokenMaskName, graph);
    add_head();
    const ParameterLayout layout(graph);
    weights.resize(layout.size);
    for (const Parameter& parameter : layout.parameters) initialise(parameter, 1, weights);
  }

  void add_head() {
    if (head == TextHead::NextToken) {
      graph.layers.push_back({"shrink", Activation{.kind = ActivationKind::Scale, .slope = 0.1}});
      graph.layers.push_back({"head", Dense{kVocabulary, false}, {}, {{Role::Weight, "words.weight"}}});
      return;
    }
    const TokenPool masked{{}, head == TextHead::Last ? TokenPoolKind::Last : TokenPoolKind::Mean, 0, true};
    graph.layers.push_back(head == TextHead::First ? Layer{"pool", TokenPool{}}
                                                   : Layer{"pool", masked, {graph.layers.back().name, kTokenMaskName}});
    graph.layers.push_back({"head", Dense{kTextClasses}});
  }

  Batch batch(Range positions) const {
    Batch batch{positions, {{}, {}, {}}};
    for (int64_t sample = positions.begin; sample < positions.end; ++sample) {
      const RandomKey key(sample);
      const int64_t tokens = sample == 2 ? length : 1 + static_cast<int64_t>(key.bits(1000) % (length / 2));
      const auto id = [&](int64_t i) { return i < tokens ? static_cast<float>(key.bits(i) % kVocabulary) : -1; };
      for (int64_t i = 0; i < length; ++i) {
        batch.inputs[0].push_back(id(i));
        batch.inputs[1].push_back(i < tokens ? 1 : 0);
        batch.inputs[2].push_back(i > tokens / 2 ? 1 : 0);
        if (head == TextHead::NextToken) batch.targets.push_back(id(i + 1));
      }
      if (head != TextHead::NextToken) batch.targets.push_back(static_cast<float>(sample % kTextClasses));
    }
    return batch;
  }

  Program plan(const Device& device, const std::vector<Optimization>& disabled = {}) const {
    return make_program(graph, Loss(),
                        {.training = true,
                         .batch_size = samples,
                         .disabled = disabled,
                         .mean_tokens = length / 3,
                         .narrow_activations = device.has_narrow_activations(),
                         .mixes_types = device.mixes_types(),
                         .fuses = device.fuses()});
  }

  /// The gradient is laid out like the weights.
  PassResults solve(const Device& device, const WorkSplit& workers = {}, int64_t micro_batch = 1000,
                    const std::vector<Optimization>& disabled = {}) const {
    const Program program = plan(device, disabled);
    PassResults results = run_passes(device, program, weights, {0, samples}, [&](Range own) { return batch(own); },
                                     {workers, micro_batch, kDefaultNormGroup, {RandomKey(3)}});
    std::vector<float> gradient(weights.size());
    for (const auto& [slice, first_weight] : program.trained)
      std::copy_n(&results.gradient[slice.begin], slice.size(), &gradient[first_weight]);
    results.gradient = gradient;
    return results;
  }

  TextHead head;
  int64_t length;
  int64_t samples;
  Graph graph;
  std::vector<float> weights;
};

constexpr std::array kTextHeads{TextHead::First, TextHead::Last, TextHead::Mean, TextHead::NextToken};

/// `tolerance` is a share of the largest value.
void expect_same_results(const PassResults& found, const PassResults& expected, double tolerance) {
  for (const auto member : {&PassResults::losses, &PassResults::gradient}) {
    float largest = 0;
    for (const float value : expected.*member) largest = std::max(largest, std::abs(value));
    ASSERT_GT(largest, 0);
    for (size_t i = 0; i < (expected.*member).size(); ++i)
      ASSERT_NEAR((found.*member).at(i), (expected.*member)[i], tolerance * largest) << i;
  }
}

TEST(Transformer, OnTheCpuMatchesThePaddedReferenceWithAnyOptimizationOff) {
  for (const TextHead head : kTextHeads) {
    const TextProblem problem(head, 20, 33, 13, 9);
    const auto cpu = make_device(DeviceKind::Cpu);
    const PassResults expected = problem.solve(*make_device(DeviceKind::Reference), {}, 4, {Optimization::PoolFirst});
    EXPECT_TRUE(problem.plan(*cpu).packing_mask);
    expect_same_results(problem.solve(*cpu), expected, 1e-5);
    for (const std::string& name : kOptimizationNames.all()) {
      SCOPED_TRACE(name);
      expect_same_results(problem.solve(*cpu, {}, 1000, {kOptimizationNames.find(name).value()}), expected, 1e-5);
    }
  }
}

void expect_transformers_to_keep_their_bits(Precision precision, double tolerance) {
  for (const TextHead head : kTextHeads) {
    // Small and chained; wide enough for tiles; and with more tokens than one call of a weight gradient takes.
    for (const TextProblem& problem :
         {TextProblem(head, 20, 33, 13, 37), TextProblem(head, 270, 1001, 12, 17), TextProblem(head, 16, 24, 300, 6)}) {
      SCOPED_TRACE(graph_text(problem.graph).substr(0, 400));
      const auto cpu = make_device(DeviceKind::Cpu, {precision});
      const PassResults alone = problem.solve(*cpu);
      expect_same_results(problem.solve(*cpu, {2}), alone, 0);
      expect_same_results(problem.solve(*cpu, {5}, 1), alone, 0);
      expect_same_results(problem.solve(*cpu, {1, 3}, 2), alone, 0);
      expect_same_results(
          alone, problem.solve(*make_device(DeviceKind::Cpu), {}, 1, {Optimization::Packing, Optimization::Fusion}),
          tolerance);
    }
  }
}

TEST(Transformer, WorkersAndAccumulationStepsChangeNoBit) {
  expect_transformers_to_keep_their_bits(Precision::F32, 1e-4);
}

TEST(Transformer, KeepsItsBitsInBf16AndStaysNearF32) {
  if (!allow_emulated_cpu_bf16(true)) GTEST_SKIP() << "emulating bf16 needs AVX2";
  expect_transformers_to_keep_their_bits(Precision::Bf16, 0.05);
  allow_emulated_cpu_bf16(false);
}

TEST(Transformer, ATiedWeightsGradientIsTheSumOfItsUses) {
  const TextProblem tied(TextHead::NextToken, 20, 33, 13, 9);
  TextProblem apart = tied;
  apart.graph.layers.back().tensor_names.clear();
  // The last layer's weight comes first in memory, and the first layer's last.
  const int64_t size = kVocabulary * 20;
  apart.weights.insert(apart.weights.begin(), tied.weights.end() - size, tied.weights.end());
  const auto reference = make_device(DeviceKind::Reference);
  PassResults expected = apart.solve(*reference);
  for (int64_t i = 0; i < size; ++i) expected.gradient.end()[i - size] += expected.gradient[i];
  expected.gradient.erase(expected.gradient.begin(), expected.gradient.begin() + size);
  expect_same_results(tied.solve(*reference), expected, 1e-6);
}

TEST(Transformer, SkipsThePaddingAndTheTokensThatNothingReads) {
  const TextProblem problem(TextHead::First, 64, 256, 30, 8);
  const auto flops = [&](const std::vector<Optimization>& disabled) {
    return problem.plan(*make_device(DeviceKind::Cpu), disabled).flops();
  };
  EXPECT_LE(3 * flops({}), flops({Optimization::Packing}) * 11 / 10);
  EXPECT_LT(flops({}), flops({Optimization::PoolFirst}) * 3 / 4);
}

TEST(Transformer, IsNotPackedIfALayerSeesThePadding) {
  TextProblem problem(TextHead::Mean, 20, 33, 13, 9);
  problem.graph.layers.end()[-2] = {"pool", TokenPool{{}, TokenPoolKind::Mean}};
  EXPECT_FALSE(problem.plan(*make_device(DeviceKind::Cpu)).packing_mask);
}

TEST(Transformer, RefusesATiedWeightOfAnotherShapeOrWithItsOwnBias) {
  TextProblem problem(TextHead::NextToken, 20, 33, 13, 9);
  problem.graph.layers.back().op = Dense{kVocabulary};
  EXPECT_TRUE(fails_with("but not the bias", [&] { wire(problem.graph); }));
  problem.graph.layers.back().op = Dense{7, false};
  EXPECT_TRUE(fails_with("but needs the shape [7, 20]", [&] { wire(problem.graph); }));
}

TEST(Transformer, IsTheSameGraphAfterWritingAndReading) {
  for (const TextHead head : kTextHeads) {
    TextProblem problem(head, 20, 33, 13, 4);
    const auto reference = make_device(DeviceKind::Reference);
    const PassResults expected = problem.solve(*reference);
    problem.graph = parse_graph(graph_text(problem.graph));
    expect_same_results(problem.solve(*reference), expected, 0);
  }
}

}  // namespace
}  // namespace convoy
