#include "runtime/executor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "graph/presets/presets.h"
#include "runtime/sync_batch_norm.h"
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
  std::set<std::string> frozen;
};

struct Answers {
  std::vector<float> losses;
  std::vector<float> outputs;
  std::vector<float> gradient;  ///< of the mean loss, laid out like the weights

  double mean_loss() const { return std::accumulate(losses.begin(), losses.end(), 0.0) / kShare.size(); }
};

Answers solve(const Problem& problem, DeviceKind kind, PlanOptions options, int workers = 1,
              int64_t micro_batch = kShare.size()) {
  const std::unique_ptr<Device> device = make_device(kind);
  options.frozen = problem.frozen;
  options.fuses = device->fuses();
  const Program program = make_program(problem.graph, problem.loss, options);
  const BatchSplit accum_steps = split_batch(program, {kShare.size(), 1, workers, micro_batch, kGroup});
  const std::vector<int64_t> shares = accum_steps.share_sizes({kShare.size()}, 0);
  const WorkSplit split = cut_micro_batches({workers}, shares.back(), micro_batch);
  ExecutionContext context(*device, split, {.has_own_cores = false}, problem.weights);
  Executor executor(context, program, split, split.sample_counts(shares));
  SyncBatchNorm norms(program, accum_steps, nullptr);
  Answers answers{.gradient = std::vector<float>(problem.weights.size())};
  std::vector<DeviceBuffer> gradients(workers);
  std::vector<MicroBatch> micro_batches;
  for (int64_t accum_step = 0; accum_step < accum_steps.accum_steps; ++accum_step) {
    const Batch batch = problem.batch(accum_steps.positions_of(kShare, accum_step));
    norms.start_accum_step(kShare, accum_step, batch.positions);
    spread_evenly(split, batch.positions, micro_batches);
    for (size_t i = 0; i < micro_batches.size(); ++i) {
      DeviceBuffer& gradient = gradients[i % workers];
      micro_batches[i].accumulate = gradient.floats() != nullptr;
      if (!micro_batches[i].accumulate) gradient = device->allocate(4 * program.gradient_values);
      micro_batches[i].gradient = gradient.floats();
    }
    executor.start_accum_step(batch, micro_batches);
    for (const Segment& segment : program.segments) {
      executor.run(segment, {problem.key, 1.0F / static_cast<float>(kShare.size())});
      if (segment.norm_sync) norms.sync(*segment.norm_sync, executor.statistics());
    }
    answers.losses.insert(answers.losses.end(), executor.losses().begin(), executor.losses().end());
    answers.outputs.insert(answers.outputs.end(), executor.outputs().begin(), executor.outputs().end());
  }
  for (const DeviceBuffer& gradient : gradients) {
    if (gradient.floats() == nullptr) continue;
    for (const auto& [slice, first_weight] : program.trained) {
      for (int64_t i = 0; i < slice.size(); ++i)
        answers.gradient[first_weight + i] += gradient.floats()[slice.begin + i];
    }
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
  const Problem problem(0, fit_graph(preset_graph("cnn", image).value(), image, kOutputs));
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
  Graph graph = fit_graph(preset_graph("resnet20", image).value(), image, kOutputs);
  const Problem problem(2, std::move(graph));
  for (const bool training : {false, true}) {
    const PlanOptions options{.training = training, .cache_bytes = 16384};
    expect_same_answers(solve(problem, DeviceKind::Cpu, options), solve(problem, DeviceKind::Reference, options), 1e-4);
  }
}

TEST(Executor, CpuWorkersInRoundsAndBucketsMatchOneReferenceWorker) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem(seed);
    for (const bool training : {false, true}) {
      expect_same_answers(solve(problem, DeviceKind::Cpu, {.training = training, .bucket_values = 1}, 3, 1 + seed % 2),
                          solve(problem, DeviceKind::Reference, {.training = training}), 1e-5);
    }
  }
}

}  // namespace
}  // namespace convoy
