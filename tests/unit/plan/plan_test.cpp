#include "plan/program.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "graph/presets/presets.h"
#include "plan/passes/passes.h"
#include "plan/step_plan.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/random_graph.h"

namespace convoy {
namespace {

Graph pooled_network(ActivationKind kind = ActivationKind::Relu) {
  return graph_on({1, 8, 8}, {{"conv", Conv{4, {.kernel = {3, 3}}}},
                              {"act", Activation{.kind = kind}},
                              {"pool", MaxPool{.window = {.kernel = {2, 2}, .stride = {2, 2}}}},
                              {"flat", Flatten{}},
                              {"drop", Dropout{}},
                              {"fc", Dense{3}}});
}

std::string layers_in_pass(const Program& program, Pass pass) {
  std::string names;
  for (const Call& call : program.calls) names += call.pass == pass ? call.layer + " " : "";
  return names;
}

TEST(Program, RandomGraphsVerifyWithAnyOptimizationsOff) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const Loss loss{.kind = seed % 2 == 0 ? LossKind::CrossEntropy : LossKind::Mse};
    for (uint64_t trial = 0; trial < 32; ++trial) {
      PlanOptions options{.training = trial % 2 == 0, .fuses = trial % 8 < 6, .cache_bytes = 2000};
      for (const std::string& name : kOptimizationNames.all()) {
        if (trial >= 8 && RandomKey(seed).with(name).bits(trial) % 3 == 0)
          options.disabled.push_back(kOptimizationNames.find(name).value());
      }
      const Program program = make_program(random_graph(seed, 3), loss, options);
      ASSERT_NO_THROW(verify(program)) << seed;
      for (const ProgramTensor& tensor : program.tensors)
        ASSERT_EQ(tensor.place.begin % kParameterAlignment, 0) << seed;
    }
  }
}

Graph residual_block() {
  const Conv conv{4, {.kernel = {3, 3}, .padding = {1, 1}}};
  return graph_on({4, 6, 6}, {{"a", conv},
                              {"a norm", BatchNorm{}},
                              {"a act", Activation{}},
                              {"b", conv},
                              {"b norm", BatchNorm{}},
                              {"sum", Add{}, {"b norm", "a act"}},
                              {"b act", Activation{}},
                              {"c", conv},
                              {"flat", Flatten{}},
                              {"fc", Dense{3}}});
}

std::string fusions_in(const Program& program, Pass pass) {
  std::string text;
  for (const Call& call : program.calls)
    text += call.pass == pass && call.fusion.any() ? call.layer + call.fusion.describe() + "; " : "";
  return text;
}

TEST(Program, InferenceFoldsNormsAndTrainingFusesWhatFollowsThem) {
  EXPECT_EQ(fusions_in(make_program(residual_block(), {}, {.fuses = true}), Pass::Inference),
            "a + batch_norm + relu; b + batch_norm + add + relu; ");
  PlanOptions options{.training = true, .disabled = {Optimization::Recompute}, .fuses = true};
  const Program program = make_program(residual_block(), {}, options);
  EXPECT_EQ(fusions_in(program, Pass::Forward), "a norm + relu; b norm + add + relu; ");
  EXPECT_EQ(fusions_in(program, Pass::BackwardData), "c + relu; b + add + relu; ");
  options.disabled = {Optimization::Fusion};
  EXPECT_EQ(fusions_in(make_program(residual_block(), {}, options), Pass::Forward), "");
}

Program preset_plan(const std::string& name, const Shape& image, const std::vector<Optimization>& disabled) {
  return make_program(fit_to_row(preset_graph(name, image).value(), image, 10), {},
                      {.training = true, .disabled = disabled, .fuses = true});
}

TEST(Program, ChainingSavesTheMemoryOfWhatOnlyAChainReads) {
  EXPECT_LT(preset_plan("cnn", {1, 28, 28}, {}).arena_values,
            preset_plan("cnn", {1, 28, 28}, {Optimization::Chaining}).arena_values);
}

TEST(Program, RecomputingRepeatsOnlyNormsAndAResnetsStem) {
  const Program program = preset_plan("resnet18", {3, 224, 224}, {});
  const Program keeping = preset_plan("resnet18", {3, 224, 224}, {Optimization::Recompute});
  EXPECT_LT(program.arena_values, keeping.arena_values * 3 / 4);
  EXPECT_EQ(program.flops(), keeping.flops());
  std::string others;
  for (const Call& call : program.calls)
    others += call.is_repeat && !std::holds_alternative<BatchNorm>(call.op) ? call.layer : "";
  EXPECT_EQ(others, "conv1");
}

TEST(Program, AUnetMakesItsLargestJoinAgain) {
  Graph graph = preset_graph("unet", {1, 64, 64, 64}).value();
  graph.layers.insert(graph.layers.end(),
                      {{"mean", AvgPool{.window = {.form = WindowForm::Whole}}}, {"row", Flatten{}}});
  const Program program = make_program(fit_to_row(graph, {1, 64, 64, 64}, 2), {}, {.training = true, .fuses = true});
  std::string others;
  for (const Call& call : program.calls)
    others += call.is_repeat && !std::holds_alternative<BatchNorm>(call.op) ? call.layer + " " : "";
  EXPECT_EQ(others, "up.2 concat.2 down.0.0 ");
  constexpr int64_t kFullSizeTensor = int64_t{32} * 64 * 64 * 64;
  EXPECT_LT(program.arena_values + std::ranges::max(program.groups, {}, &CallGroup::values).values,
            9 * kFullSizeTensor);
}

TEST(Program, BucketsTileTheGradientAndWeightsArriveBeforeTheirReaders) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Graph graph = random_graph(seed, 3);
    const Program program = make_program(graph, {}, {.training = true, .fuses = seed % 2 == 0});
    for (const int64_t bucket_values : {1, 100, 400}) {
      const StepPlan step = plan_step(program, 1 + seed % 3, {bucket_values, seed % 4 < 2 ? 0 : 48, true, true});
      int64_t end = 0;
      int64_t packed = program.gradient_values;
      for (const auto& [action, accum_step, group, range] : step.instructions) {
        if (action == Action::Pack) {
          ASSERT_EQ(range.end, std::exchange(packed, range.begin)) << seed;
        }
        const Range calls = action == Action::Run ? program.groups[group].calls : Range();
        for (int64_t call = calls.begin; call < calls.end; ++call) {
          const Range read = program.trained_range(program.calls[call]);
          ASSERT_TRUE(read.empty() || read.begin >= packed) << seed;
        }
        if (action != Action::Reduce) continue;
        ASSERT_EQ(range.begin, std::exchange(end, range.end)) << seed;
        ASSERT_LE(end, program.groups[group].finished_gradient) << seed;
        ASSERT_GE(range.size(), end == program.gradient_values ? 1 : bucket_values) << seed;
      }
      ASSERT_GE(end, ParameterLayout(graph).count) << seed;
      ASSERT_EQ(end, program.gradient_values) << seed;
    }
  }
}

TEST(Program, InferenceHasNoDropoutAndNoGradient) {
  const Program program = make_program(pooled_network(), {}, {});
  EXPECT_EQ(layers_in_pass(program, Pass::Inference), "conv pool act flat fc loss ");
  EXPECT_EQ(program.calls.size(), 6);
  EXPECT_EQ(program.gradient_values, 0);
}

TEST(Program, TheBackwardPassEndsAtTheFirstWeights) {
  const Graph graph =
      graph_on({1, 2, 2}, {{"flat", Flatten{}}, {"a", Dense{4}}, {"act", Activation{}}, {"b", Dense{3}}});
  const Program program = make_program(graph, {}, {.training = true});
  EXPECT_EQ(layers_in_pass(program, Pass::BackwardData), "loss b act ");
  EXPECT_EQ(layers_in_pass(program, Pass::BackwardWeights), "b a ");
}

Graph residual_network() {
  return graph_on(
      {4}, {{"a", Dense{4}}, {"norm", BatchNorm{}}, {"b", Dense{4}}, {"sum", Add{}, {"b", "a"}}, {"c", Dense{3}}});
}

TEST(Program, FrozenLayersCostNoBackwardPass) {
  const Program head = make_program(
      residual_network(), {},
      {.training = true, .frozen = {"a.weight", "a.bias", "norm.weight", "norm.bias", "b.weight", "b.bias"}});
  EXPECT_EQ(layers_in_pass(head, Pass::BackwardData), "loss ");
  EXPECT_EQ(layers_in_pass(head, Pass::BackwardWeights), "c ");
  EXPECT_EQ(head.gradient_values, 2 * kParameterAlignment);
  EXPECT_TRUE(head.norms.empty());

  const Program middle =
      make_program(residual_network(), {}, {.training = true, .frozen = {"norm.weight", "norm.bias", "b.weight"}});
  EXPECT_EQ(layers_in_pass(middle, Pass::BackwardData), "loss c b norm ");
  EXPECT_EQ(layers_in_pass(middle, Pass::BackwardWeights), "c b a ");
  EXPECT_EQ(layers_in_pass(middle, Pass::BackwardSums), "");
  EXPECT_EQ(middle.discarded_values, 16);
}

TEST(Program, ABatchNormEndsAGroupEachWayAndTheVerifierInsists) {
  Program program = make_program(residual_network(), {}, {.training = true, .fuses = true});
  std::vector<CallGroup*> syncing;
  for (CallGroup& group : program.groups) {
    if (group.norm_sync) syncing.push_back(&group);
  }
  ASSERT_EQ(syncing.size(), 2);
  EXPECT_FALSE(syncing[0]->norm_sync.value().is_gradient);
  EXPECT_TRUE(syncing[1]->norm_sync.value().is_gradient);
  syncing[1]->norm_sync.reset();
  EXPECT_THROW(verify(program), std::logic_error);
  EXPECT_EQ(make_program(residual_network(), {}, {.fuses = true}).groups.size(), 1);
}

TEST(Program, ConcatenationsShareTheirBeginnings) {
  Graph graph = graph_on({2});
  std::vector<std::string> features{kInputName};
  for (int i = 0; i < 20; ++i) {
    features.push_back(std::to_string(i));
    graph.layers.push_back({features.back(), Dense{2}});
    graph.layers.push_back({features.back() + " joined", Concat{}, features});
  }
  EXPECT_EQ(make_program(graph, {}, {}).calls.size(), 2 * 20 + 1);
}

TEST(Program, PoolingMovesOnlyPastMonotonicActivationsAndOnlyIfAllowed) {
  const auto order = [](ActivationKind kind, const std::vector<Optimization>& disabled) {
    return layers_in_pass(make_program(pooled_network(kind), {}, {.training = true, .disabled = disabled}),
                          Pass::Forward);
  };
  EXPECT_EQ(order(ActivationKind::Tanh, {}), "conv pool act flat drop fc loss ");
  EXPECT_EQ(order(ActivationKind::Gelu, {}), "conv act pool flat drop fc loss ");
  EXPECT_EQ(order(ActivationKind::Tanh, {Optimization::PoolFirst}), "conv act pool flat drop fc loss ");
}

TEST(Program, OnlyGradientsThatAMaxPoolThinnedOutAreMarkedSparse) {
  const auto marked = [](ActivationKind kind, const std::vector<Optimization>& disabled) {
    std::string names;
    for (const Call& call : make_program(pooled_network(kind), {}, {.training = true, .disabled = disabled}).calls)
      names += call.sparse_gradient ? call.layer + " " : "";
    return names;
  };
  EXPECT_EQ(marked(ActivationKind::Relu, {}), "conv ");
  EXPECT_EQ(marked(ActivationKind::Gelu, {}), "act conv ");
  EXPECT_EQ(marked(ActivationKind::Relu, {Optimization::SkipZeros}), "");
}

TEST(Program, ReuseMakesInferenceMemoryIndependentOfDepth) {
  const auto arena_of = [](int depth, const std::vector<Optimization>& disabled) {
    Graph graph = graph_on({64});
    for (int i = 0; i < depth; ++i) graph.layers.push_back({std::to_string(i), Dense{64}});
    return make_program(graph, {}, {.disabled = disabled}).arena_values;
  };
  EXPECT_EQ(arena_of(30, {}), arena_of(3, {}));
  EXPECT_GT(arena_of(30, {Optimization::MemoryReuse}), 30 * 64);
}

TEST(Program, ALayerMayBeCalledLoss) {
  const Program program = make_program(graph_on({4}, {{"loss", Dense{3}}}), {}, {.training = true});
  EXPECT_EQ(layers_in_pass(program, Pass::BackwardWeights), "loss ");
}

/// A sound program, in which no tensors share memory, for each test to break.
class BrokenProgram : public testing::Test {
 protected:
  Range& place_of(const std::string& name) {
    return program.tensors.at(std::ranges::find(program.tensors, name, &ProgramTensor::name) - program.tensors.begin())
        .place;
  }

  void move_onto(const std::string& moved, const std::string& target, int64_t shift = 0) {
    const int64_t begin = place_of(target).begin + shift;
    place_of(moved) = {begin, begin + place_of(moved).size()};
  }

  std::string complaint() const {
    try {
      verify(program);
    } catch (const std::logic_error& error) {
      return error.what();
    }
    return "none";
  }

  Program program = make_program(pooled_network(), {}, {.training = true, .disabled = {Optimization::MemoryReuse}});
};

TEST_F(BrokenProgram, WrongSizeIsCaught) {
  --place_of("conv output").end;
  EXPECT_TRUE(mentions(complaint(), "\"conv output\" has the wrong size"));
}

TEST_F(BrokenProgram, TensorPastTheArenaIsCaught) {
  program.arena_values -= kParameterAlignment;
  EXPECT_TRUE(mentions(complaint(), "lies outside the arena"));
}

TEST_F(BrokenProgram, ReadBeforeWriteIsCaught) {
  std::swap(program.calls[0], program.calls[1]);
  EXPECT_TRUE(mentions(complaint(), "\"conv output\" is read when it holds nothing"));
}

TEST_F(BrokenProgram, SpaceTakenBeforeTheLastReaderIsCaught) {
  move_onto("flat output", "input");
  EXPECT_TRUE(mentions(complaint(), "\"input\" is read when it holds nothing"));
}

TEST_F(BrokenProgram, InPlaceWhereTheOpForbidsItIsCaught) {
  move_onto("flat output", "act output");
  EXPECT_TRUE(mentions(complaint(), "\"act output\" is overwritten while it is read"));
}

TEST_F(BrokenProgram, InPlaceMustBeExact) {
  move_onto("drop output", "flat output");
  EXPECT_EQ(complaint(), "none");
  move_onto("drop output", "flat output", 1);
  EXPECT_TRUE(mentions(complaint(), "is overwritten while it is read"));
}

TEST_F(BrokenProgram, LostResultIsCaught) {
  move_onto("conv output gradient", "fc output");
  program.arena_values += 1000;
  EXPECT_TRUE(mentions(complaint(), "\"fc output\" is gone at the end"));
}

TEST_F(BrokenProgram, EarlyExchangeIsCaught) {
  program.groups.end()[-2].finished_gradient += kParameterAlignment;
  EXPECT_TRUE(mentions(complaint(), "\"conv bias gradient\" is exchanged before it is written"));
}

TEST_F(BrokenProgram, MissingCallsAreCaught) {
  ++program.groups.back().calls.begin;
  EXPECT_TRUE(mentions(complaint(), "have a gap"));
  program.groups.pop_back();
  EXPECT_TRUE(mentions(complaint(), "stop short"));
}

}  // namespace
}  // namespace convoy
