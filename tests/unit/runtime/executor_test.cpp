#include "runtime/executor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "device/cpu/cpu_device.h"
#include "graph/graph_text.h"
#include "graph/presets/presets.h"
#include "support/graphs.h"
#include "support/passes.h"
#include "support/random_graph.h"

namespace convoy {
namespace {

constexpr int64_t kOutputs = 3;
constexpr Range kShare{20, 31};
constexpr int64_t kGroup = 4;

/// A network with random weights and samples.
struct Problem {
  explicit Problem(uint64_t seed) : Problem(seed, random_graph(seed, kOutputs)) {}

  Problem(uint64_t seed, Graph network)
      : graph(std::move(network)),
        loss{.kind = seed % 2 == 0 ? LossKind::CrossEntropy : LossKind::Mse},
        layout(graph),
        weights(layout.size),
        key(seed) {
    for (const Parameter& parameter : layout.parameters) initialise(parameter, seed, weights);
    // Twice the usual size, so that the first layers' gradients do not fade away.
    for (float& weight : weights) weight *= 2;
    for (const Parameter& parameter : layout.parameters) {
      if (seed % 3 == 0 && parameter.layer != layout.parameters.back().layer &&
          key.with(parameter.name()).bits(0) % 3 > 0)
        frozen.insert(parameter.name());
    }
  }

  Batch batch(Range positions) const {
    Batch batch{positions, {{}}};
    const int64_t width = element_count(graph.input_shape());
    for (int64_t i = positions.begin * width; i < positions.end * width; ++i)
      batch.inputs[0].push_back(static_cast<float>(2 * key.uniform(i) - 1));
    const int64_t targets = loss.target_values({kOutputs});
    for (int64_t i = positions.begin * targets; i < positions.end * targets; ++i)
      batch.targets.push_back(static_cast<float>(key.with("targets").bits(i) % kOutputs));
    return batch;
  }

  Graph graph;
  Loss loss;
  ParameterLayout layout;
  std::vector<float> weights;
  RandomKey key;
  std::set<std::string> frozen;
};

struct Answers {
  std::vector<float> losses;
  std::vector<float> outputs;
  std::vector<float> gradient;  ///< of the mean loss, laid out like the weights

  double mean_loss() const { return std::accumulate(losses.begin(), losses.end(), 0.0) / kShare.size(); }
};

Answers solve(const Problem& problem, DeviceKind kind, PlanOptions options, const WorkSplit& workers = {},
              int64_t micro_batch = kShare.size(), Range batch = kShare, Precision precision = Precision::F32) {
  const std::unique_ptr<Device> device = make_device(kind, {precision});
  options.frozen = problem.frozen;
  options.fuses = device->fuses();
  options.narrow_activations = device->has_narrow_activations();
  options.mixes_types = device->mixes_types();
  options.batch_size = options.training ? batch.size() : 0;
  const Program program = make_program(problem.graph, problem.loss, options);
  const PassSettings settings{workers,
                              micro_batch,
                              batch == kShare ? kGroup : kDefaultNormGroup,
                              {problem.key, 1.0F / static_cast<float>(batch.size())}};
  PassResults results = run_passes(
      *device, program, problem.weights, batch, [&](Range own) { return problem.batch(own); }, settings);
  Answers answers{std::move(results.losses), std::move(results.outputs), std::vector<float>(problem.weights.size())};
  for (const auto& [slice, first_weight] : program.trained)
    std::copy_n(&results.gradient[slice.begin], slice.size(), &answers.gradient[first_weight]);
  return answers;
}

/// `tolerance` is a share of the largest value.
void expect_same_answers(const Answers& found, const Answers& expected, double tolerance) {
  for (const auto member : {&Answers::losses, &Answers::outputs, &Answers::gradient}) {
    ASSERT_EQ((found.*member).size(), (expected.*member).size());
    float largest = 0;
    for (const float value : expected.*member) largest = std::max(largest, std::abs(value));
    for (size_t i = 0; i < (found.*member).size(); ++i)
      ASSERT_NEAR((found.*member)[i], (expected.*member)[i], tolerance * largest) << i;
  }
}

TEST(Executor, AWholeNetworksGradientMatchesFiniteDifferences) {
  constexpr float kStep = 1.0F / 1024;
  constexpr double kTolerance = 1e-3;
  int checked = 0;
  int kinks = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Problem problem(seed);
    const Answers answers = solve(problem, DeviceKind::Reference, {.training = true});
    // A large loss is rounded coarsely, so the step grows with it.
    const float reach =
        kStep * static_cast<float>(std::bit_floor(std::max(1U, static_cast<unsigned>(answers.mean_loss() / 2))));
    for (const Parameter& parameter : problem.layout.parameters) {
      if (!parameter.spec.trained || problem.frozen.contains(parameter.name())) continue;
      for (uint64_t probe = 0; probe < 3; ++probe) {
        const int64_t index = parameter.place.begin + problem.key.bits(probe) % parameter.place.size();
        const float centre = problem.weights[index];
        const auto slope_by = [&](float step) {
          problem.weights[index] = centre + step;
          const double moved = solve(problem, DeviceKind::Reference, {.training = true}).mean_loss();
          problem.weights[index] = centre;
          return (moved - answers.mean_loss()) / step;
        };
        const double right = slope_by(reach);
        const double left = slope_by(-reach);
        const bool agrees = std::abs(answers.gradient[index] - (left + right) / 2) < kTolerance;
        // At a kink the two sides differ, and the gradient is one of them or lies between.
        const bool at_kink = std::abs(answers.gradient[index] - (left + right) / 2) < std::abs(right - left);
        EXPECT_TRUE(agrees || at_kink) << "seed " << seed << ", " << parameter.name() << ": " << answers.gradient[index]
                                       << " against " << left << " and " << right;
        ++(agrees ? checked : kinks);
      }
    }
  }
  EXPECT_GT(checked, 20 * kinks);
}

TEST(Executor, OptimizationsChangeNoResult) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    for (const bool training : {false, true}) {
      const auto without = [&](const std::vector<Optimization>& disabled) {
        return solve(problem, DeviceKind::Reference, {.training = training, .disabled = disabled});
      };
      const Answers optimized = without({});
      expect_same_answers(optimized, without({Optimization::MemoryReuse}), 0);
      expect_same_answers(optimized, without({Optimization::PoolFirst, Optimization::MemoryReuse}), 1e-6);
    }
  }
}

// The random graphs are too narrow for the kernels that are tuned for real networks.
TEST(Executor, CnnOnTheCpuMatchesTheReferenceWithAnyOptimizationOff) {
  const Shape image{1, 12, 10};
  const Problem problem(0, fit_to_row(preset_graph("cnn", image).value(), image, kOutputs));
  const Answers expected = solve(problem, DeviceKind::Reference, {.training = true});
  expect_same_answers(solve(problem, DeviceKind::Cpu, {.training = true}), expected, 1e-5);
  for (const std::string& name : kOptimizationNames.all()) {
    SCOPED_TRACE(name);
    const PlanOptions options{.training = true, .disabled = {kOptimizationNames.find(name).value()}};
    expect_same_answers(solve(problem, DeviceKind::Cpu, options), expected, 1e-5);
  }
}

TEST(Executor, ChainsOfSmallPiecesMatchTheReference) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    for (const bool training : {false, true}) {
      const PlanOptions options{.training = training, .cache_bytes = int64_t{256} << seed % 5};
      expect_same_answers(solve(problem, DeviceKind::Cpu, options), solve(problem, DeviceKind::Reference, options),
                          1e-5);
    }
  }
}

TEST(Executor, AResNetOnTheCpuMatchesTheReference) {
  const Shape image{3, 8, 8};
  Graph graph = fit_to_row(preset_graph("resnet20", image).value(), image, kOutputs);
  const Problem problem(2, std::move(graph));
  for (const bool training : {false, true}) {
    const PlanOptions options{.training = training, .cache_bytes = 16384};
    expect_same_answers(solve(problem, DeviceKind::Cpu, options), solve(problem, DeviceKind::Reference, options), 1e-4);
  }
}

TEST(Executor, WorkersAndAccumulationStepsChangeNoBit) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    for (const bool training : {false, true}) {
      const PlanOptions options{.training = training, .leaf = 1 << seed % 3};
      const Answers spread = solve(problem, DeviceKind::Cpu, options, {3}, 1 + seed % 2);
      expect_same_answers(spread, solve(problem, DeviceKind::Reference, options), 1e-5);
      expect_same_answers(spread, solve(problem, DeviceKind::Cpu, options), 0);
    }
  }
}

struct WideCase {
  std::string layers;
  Shape input;
  int64_t samples;
};

/// Layers that are large enough to be cut into tiles, or among a worker's threads, with each of the CPU's algorithms.
std::vector<WideCase> wide_cases() {
  const auto conv = [](const std::string& settings) {
    return "layer { conv { " + settings + " } } layer { tanh {} } ";
  };
  const std::string pooled = "layer { max_pool { kernel: 2 } } ";
  const std::string dense = "layer { dense { outputs: 531 } } layer { elu {} } ";
  return {
      {dense + dense + "layer { dropout {} } ", {37}, 300},
      {dense + "layer { batch_norm {} } " + dense, {601}, 70},
      {dense + dense, {1203}, 70},
      {"layer { conv3d { channels: 16 kernel: 3 padding: 1 } } layer { batch_norm {} } layer { relu {} } "
       "layer { conv3d { channels: 16 kernel: 3 padding: 1 } } layer { relu {} } layer { max_pool3d { kernel: 2 } } "
       "layer { conv_transpose3d { channels: 3 kernel: 2 stride: 2 } } layer { batch_norm {} } layer { relu {} } ",
       {2, 5, 8, 8},
       5},
      {conv("channels: 260 kernel: 1") +
           "layer { conv_transpose { channels: 255 kernel: 2 stride: 2 } } layer { relu {} } ",
       {2, 2, 3},
       19},
      {"layer { dense { outputs: 2300 } } layer { tanh {} } ", {41}, 300},
      {conv("channels: 171 kernel: 1") + conv("channels: 197 kernel: 3 padding: 1"), {3, 7, 7}, 37},
      {conv("channels: 43 kernel: 1") + conv("channels: 61 kernel: 3 padding: 1"), {3, 7, 7}, 32},
      {conv("channels: 160 kernel: 1") + conv("channels: 208 kernel: 3 padding: 1"), {3, 27, 30}, 5},
      {conv("channels: 150 kernel: 1") + conv("channels: 205 kernel: 3 stride: 2"), {3, 5, 5}, 70},
      {conv("channels: 330 kernel: 1") + conv("channels: 390 kernel: 3 padding: 1 groups: 3"), {3, 4, 4}, 21},
      {conv("channels: 515 kernel: 1") + conv("channels: 520 kernel: 1"), {2, 7, 7}, 19},
      {conv("channels: 17 kernel: 3") + conv("channels: 20 kernel: 3 stride: 2 padding: 1") + pooled, {1, 270, 250}, 2},
      {conv("channels: 24 kernel: 1") + "layer { batch_norm {} } " + conv("channels: 24 kernel: 5 groups: 24") +
           "layer { layer_norm {} } " + conv("channels: 24 kernel: 3 groups: 24") +
           conv("channels: 6 kernel: 3 groups: 2"),
       {1, 120, 110},
       3}};
}

void expect_wide_layers_to_keep_their_bits(Precision precision, double tolerance) {
  for (const auto& [layers, input, samples] : wide_cases()) {
    SCOPED_TRACE(layers);
    const std::string head = input.size() > 1 ? "layer { flatten {} } layer { dense {} }" : "layer { dense {} }";
    const Problem problem(2, fit_to_row(parse_graph(layers + head), input, kOutputs));
    for (const bool training : {false, true}) {
      const auto on = [&, batch = Range{0, samples}](const WorkSplit& workers, int64_t micro_batch) {
        return solve(problem, DeviceKind::Cpu, {.training = training}, workers, micro_batch, batch, precision);
      };
      const Answers alone = on({}, 1000);
      expect_same_answers(on({2}, 1000), alone, 0);
      expect_same_answers(on({7}, 3), alone, 0);
      expect_same_answers(on({1, 3}, 20), alone, 0);
      if (training && precision == Precision::F32)
        expect_same_answers(alone, solve(problem, DeviceKind::Cpu, {.training = true, .leaf = 1}, {}, 1, {0, samples}),
                            tolerance);
    }
  }
}

TEST(Executor, TilesAndThreadsChangeNoBitOfWideLayers) { expect_wide_layers_to_keep_their_bits(Precision::F32, 1e-4); }

TEST(Executor, TilesAndThreadsChangeNoBitInBf16) {
  if (!allow_emulated_cpu_bf16(true)) GTEST_SKIP() << "emulating bf16 needs AVX2";
  expect_wide_layers_to_keep_their_bits(Precision::Bf16, 0);
  allow_emulated_cpu_bf16(false);
}

// Rounding may flip a ReLU or a max-pool, so the gradient is judged as a whole, and over all the networks.
TEST(Executor, RandomNetworksInBf16KeepTheirBitsAndStayNearTheReference) {
  if (!allow_emulated_cpu_bf16(true)) GTEST_SKIP() << "emulating bf16 needs AVX2";
  std::vector<double> errors;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    const PlanOptions options{.training = true, .leaf = 1 << seed % 3};
    const auto in_bf16 = [&](const PlanOptions& chosen, const WorkSplit& workers, int64_t micro_batch) {
      return solve(problem, DeviceKind::Cpu, chosen, workers, micro_batch, kShare, Precision::Bf16);
    };
    const Answers found = in_bf16(options, {}, kShare.size());
    expect_same_answers(in_bf16(options, {3}, 1 + seed % 2), found, 0);
    const Answers expected = solve(problem, DeviceKind::Reference, options);
    double error = 0;
    double size = 1e-30;
    for (size_t i = 0; i < found.gradient.size(); ++i) {
      error += std::pow(found.gradient[i] - expected.gradient[i], 2);
      size += std::pow(expected.gradient[i], 2);
    }
    errors.push_back(std::sqrt(error / size));
    EXPECT_LT(errors.back(), 0.5);
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors[errors.size() / 2], 0.015);
  EXPECT_LT(errors[errors.size() * 9 / 10], 0.1);
  allow_emulated_cpu_bf16(false);
}

TEST(Executor, RecomputingAUnetsJoinChangesNoBit) {
  const Shape input{1, 131, 130};
  Graph graph = preset_graph("unet:8,8", input).value();
  graph.layers.insert(graph.layers.end(),
                      {{"mean", AvgPool{.window = {.form = WindowForm::Whole}}}, {"row", Flatten{}}});
  const Problem problem(2, fit_to_row(graph, input, kOutputs));
  const Program program = make_program(problem.graph, problem.loss, {.training = true, .fuses = true});
  ASSERT_TRUE(
      std::ranges::any_of(program.calls, [](const Call& call) { return call.is_repeat && is_any<Pad>(call.op); }));
  expect_same_answers(solve(problem, DeviceKind::Cpu, {.training = true, .leaf = 1}, {2}, 1, {0, 3}),
                      solve(problem, DeviceKind::Cpu,
                            {.training = true, .leaf = 1, .disabled = {Optimization::Recompute}}, {}, 3, {0, 3}),
                      0);
}

TEST(Executor, TiledLayersMatchTheReference) {
  for (const auto& [layers, input, samples] : wide_cases()) {
    if (element_count(input) > 1000) continue;
    SCOPED_TRACE(layers);
    const std::string head = input.size() > 1 ? "layer { flatten {} } layer { dense {} }" : "layer { dense {} }";
    const Problem problem(2, fit_to_row(parse_graph(layers + head), input, kOutputs));
    const PlanOptions options{.training = true, .leaf = 2};
    expect_same_answers(solve(problem, DeviceKind::Cpu, options, {3}),
                        solve(problem, DeviceKind::Reference, options, {2}), 1e-4);
  }
}

}  // namespace
}  // namespace convoy
