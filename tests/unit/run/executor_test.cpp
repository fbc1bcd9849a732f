#include "run/executor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/presets.h"
#include "support/random_graph.h"

namespace convoy {
namespace {

constexpr int64_t kOutputs = 3;
constexpr Range kShare{20, 31};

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
  }

  Batch batch(Range positions) const {
    Batch batch{positions};
    const int64_t width = element_count(graph.input_shape);
    for (int64_t i = positions.begin * width; i < positions.end * width; ++i)
      batch.inputs.push_back(static_cast<float>(2 * key.uniform(i) - 1));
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
};

struct Answers {
  std::vector<float> losses;
  std::vector<float> outputs;
  std::vector<float> gradient;  ///< of the mean loss

  double mean_loss() const { return std::accumulate(losses.begin(), losses.end(), 0.0) / kShare.size(); }
};

Answers solve(const Problem& problem, DeviceKind kind, const PlanOptions& options,
              const WorkSplit& split = {.micro_batch = kShare.size()}) {
  const std::unique_ptr<Device> device = make_device(kind);
  Workshop workshop(*device, split, false, problem.weights);
  Executor executor(workshop, make_plan(problem.graph, problem.loss, options), split, {kShare.size()});
  Answers answers{.gradient = std::vector<float>(executor.plan().gradient_values)};
  for (int64_t round = 0; round < split.rounds; ++round) {
    const Batch batch = problem.batch(split.round_of(kShare, round));
    for (const Segment& segment : executor.plan().segments)
      executor.run(segment, batch, {problem.key, 1.0F / static_cast<float>(kShare.size()), round > 0});
    answers.losses.insert(answers.losses.end(), executor.losses().begin(), executor.losses().end());
    answers.outputs.insert(answers.outputs.end(), executor.outputs().begin(), executor.outputs().end());
  }
  for (int worker = 0; worker < split.workers; ++worker) {
    for (size_t i = 0; i < answers.gradient.size(); ++i) answers.gradient[i] += executor.gradient(worker)[i];
  }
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
    for (const Parameter& parameter : problem.layout.parameters) {
      for (uint64_t probe = 0; probe < 3; ++probe) {
        const int64_t index = parameter.place.begin + problem.key.bits(probe) % parameter.place.size();
        const float centre = problem.weights[index];
        const auto slope_by = [&](float step) {
          problem.weights[index] = centre + step;
          const double moved = solve(problem, DeviceKind::Reference, {.training = true}).mean_loss();
          problem.weights[index] = centre;
          return (moved - answers.mean_loss()) / step;
        };
        const double right = slope_by(kStep);
        const double left = slope_by(-kStep);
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
  const Problem problem(0, fit_graph(preset_graph("cnn", image).value(), image, kOutputs));
  const Answers expected = solve(problem, DeviceKind::Reference, {.training = true});
  expect_same_answers(solve(problem, DeviceKind::Cpu, {.training = true}), expected, 1e-5);
  for (const std::string& name : kOptimizationNames.all()) {
    SCOPED_TRACE(name);
    const PlanOptions options{.training = true, .disabled = {kOptimizationNames.find(name).value()}};
    expect_same_answers(solve(problem, DeviceKind::Cpu, options), expected, 1e-5);
  }
}

TEST(Executor, CpuWorkersInRoundsAndBucketsMatchOneReferenceWorker) {
  const WorkSplit split{.workers = 3, .micro_batch = 2, .rounds = 2};
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    for (const bool training : {false, true}) {
      expect_same_answers(solve(problem, DeviceKind::Cpu, {.training = training, .bucket_values = 1}, split),
                          solve(problem, DeviceKind::Reference, {.training = training}), 1e-5);
    }
  }
}

}  // namespace
}  // namespace convoy
