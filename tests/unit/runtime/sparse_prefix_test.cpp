// Sparse prefixes on the CPU, against the reference device's dense passes.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/error.h"
#include "graph/graph_text.h"
#include "plan/passes/network.h"
#include "runtime/executor.h"
#include "support/graphs.h"
#include "support/passes.h"

namespace convoy {
namespace {

class PrefixDraws {
 public:
  explicit PrefixDraws(uint64_t seed) : key_(seed) {}

  int64_t below(int64_t count) { return static_cast<int64_t>(key_.bits(counter_++) % count); }
  float value() { return static_cast<float>(2 * key_.uniform(counter_++) - 1); }

 private:
  RandomKey key_;
  uint64_t counter_ = 0;
};

Window drawn_window(PrefixDraws& draws, bool is_pool) {
  Window window;
  for (const size_t axis : {0, 1}) {
    window.kernel.at(axis) = 1 + draws.below(is_pool ? 3 : 4);
    window.stride.at(axis) = 1 + draws.below(3) / 2 + draws.below(4) / 3;
    window.padding.at(axis) = draws.below(window.kernel.at(axis) / 2 + (is_pool ? 1 : 2));
  }
  window.ceil_mode = is_pool && draws.below(3) == 0;
  if (!is_pool && draws.below(4) == 0) window.end_padding = {draws.below(3), draws.below(3)};
  return window;
}

Op drawn_prefix_op(PrefixDraws& draws, bool is_first) {
  const int64_t kind = is_first && draws.below(5) > 0 ? 0 : draws.below(6);
  if (kind == 2) return AvgPool{.window = drawn_window(draws, true), .count_padding = draws.below(2) == 0};
  if (kind == 3 || kind == 4) return Activation::usual(static_cast<ActivationKind>(draws.below(8)));
  Window window = drawn_window(draws, kind == 5);
  if (draws.below(4) == 0) window.dilation = {1 + draws.below(2), 2};
  if (kind == 5) return MaxPool{.window = window};
  return Conv{1 + draws.below(11), window, draws.below(4) > 0};
}

/// Nothing if its windows do not fit.
std::optional<Graph> drawn_image_graph(PrefixDraws& draws, const Shape& image) {
  Graph graph;
  const auto add = [&](const Op& op) { graph.layers.push_back({std::to_string(graph.layers.size()), op}); };
  for (int64_t i = 0, count = 1 + draws.below(6); i < count; ++i) add(drawn_prefix_op(draws, i == 0));
  if (draws.below(5) == 0) add(AvgPool{.window = {.form = WindowForm::Whole}});
  if (draws.below(3) == 0) add(Dropout{.rate = 0.25});
  add(Flatten{});
  add(Dense{});
  try {
    return fit_to_row(graph, image, 3);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// An empty image, a full one, tracks along the borders and across, and specks.
Batch drawn_events(PrefixDraws& draws, const Shape& image, const std::vector<float>& background) {
  constexpr int64_t kEvents = 5;
  const int64_t channels = image[0];
  const int64_t pixels = pixel_count(image);
  Batch batch{.positions = {0, kEvents}, .inputs = {{}}, .entries = std::vector<Entries>(kEvents)};
  for (int64_t event = 0; event < kEvents; ++event) {
    const int64_t start = draws.below(image.back());
    for (int64_t place = 0; place < pixels * channels; ++place) {
      const int64_t row = place / channels / image.back();
      const int64_t column = place / channels % image.back();
      const std::array<bool, kEvents> is_lit{false, true,
                                             row == 0 || column + 1 == image.back() || place + 1 == pixels * channels,
                                             (row + start) % image.back() == column, draws.below(40) == 0};
      const float value = is_lit.at(event) ? draws.value() : 0;
      if (value != 0) batch.entries[event].add(place, value);
      batch.inputs[0].push_back(background[place % channels] + value);
    }
    batch.targets.push_back(static_cast<float>(draws.below(3)));
  }
  return batch;
}

/// The losses, and then any gradient, which has the same bits on several workers.
std::vector<float> passes_on(DeviceKind kind, const Graph& graph, PlanOptions options, const Batch& batch,
                             uint64_t seed) {
  const std::unique_ptr<Device> device = make_device(kind);
  const ParameterLayout layout(graph);
  std::vector<float> weights(layout.size);
  for (const Parameter& parameter : layout.parameters) initialise(parameter, seed, weights);
  options.fuses = device->fuses();
  options.leaf = 1 + seed % 2;
  const Program program = make_program(graph, Loss{.kind = LossKind::CrossEntropy}, options);
  const auto on = [&](int workers) {
    const PassResults results =
        run_passes(*device, program, weights, batch.positions, [&](Range /*all*/) { return batch; }, {{workers}});
    std::vector<float> values = results.losses;
    values.insert(values.end(), results.gradient.begin(), results.gradient.end());
    return values;
  };
  std::vector<float> values = on(1);
  if (kind == DeviceKind::Cpu && seed % 8 < 2) {
    EXPECT_EQ(on(3), values);
  }
  return values;
}

/// As a share of the largest value.
double prefix_error(const Graph& graph, PlanOptions options, const PrefixChoice& prefix, const Batch& batch,
                    uint64_t seed) {
  const std::vector<float> dense = passes_on(DeviceKind::Reference, graph, options, batch, seed);
  options.sparse_prefix = prefix;
  const std::vector<float> sparse = passes_on(DeviceKind::Cpu, graph, options, batch, seed);
  double error = sparse.size() == dense.size() ? 0 : HUGE_VAL;
  double largest = 0;
  for (size_t i = 0; i < dense.size(); ++i) {
    error = std::isfinite(sparse.at(i)) ? std::max<double>(error, std::abs(sparse[i] - dense[i])) : HUGE_VAL;
    largest = std::max<double>(largest, std::abs(dense[i]));
  }
  return error / largest;
}

TEST(SparsePrefix, OfAnyDepthGivesTheLossesAndGradientsOfDenseImages) {
  int prefixes = 0;
  for (uint64_t seed = 0; seed < 250; ++seed) {
    PrefixDraws draws(seed);
    const Shape image{1 + draws.below(3), 9 + draws.below(12), seed % 10 == 0 ? 70 : 9 + draws.below(12)};
    const std::optional<Graph> graph = drawn_image_graph(draws, image);
    if (!graph) continue;
    PrefixChoice prefix;
    for (int64_t channel = 0; channel < image[0]; ++channel)
      prefix.settings.background.push_back(seed % 3 == 0 ? 0 : draws.value());
    const Batch batch = drawn_events(draws, image, prefix.settings.background);
    PlanOptions options{.training = seed % 7 > 0};
    if (seed % 4 == 0) options.disabled = {Optimization::PoolFirst};
    if (seed % 5 == 0) options.frozen = {"0.weight", "1.bias"};
    for (prefix.nodes = prefix_candidates(rewrite(*graph, {.kind = LossKind::CrossEntropy}, options)); prefix.nodes > 0;
         --prefix.nodes, ++prefixes) {
      double error = prefix_error(*graph, options, prefix, batch, seed);
      // Rounding may decide a near tie in a pool, or a kink, the other way; but not with two sets of weights.
      if (error > 1e-5) error = prefix_error(*graph, options, prefix, batch, seed + 1000);
      ASSERT_LT(error, 1e-5) << fmt::format("seed {}, {} layers of\n{}", seed, prefix.nodes, graph_text(*graph));
    }
  }
  EXPECT_GT(prefixes, 500);
}

TEST(SparsePrefix, GivesTheLossesAndGradientsOfDenseRows) {
  PrefixDraws draws(1);
  const Batch batch = drawn_events(draws, {1, 1, 90}, {0});
  for (const char* layers :
       {"layer { dense {} }", "layer { dense { outputs: 17 bias: false } } layer { relu {} } layer { dense {} }",
        "layer { dense { outputs: 5 } } layer { tanh {} } layer { dense {} }"}) {
    for (const bool trains : {false, true})
      EXPECT_LT(prefix_error(fit_to_row(parse_graph(layers), {90}, 3), {.training = trains}, {1}, batch, 0), 1e-6)
          << layers;
  }
}

TEST(SparsePrefix, EndsAtABranchANormOrGroups) {
  const auto candidates = [](const std::string& layers) {
    const Graph graph = fit_to_row(parse_graph(layers + " layer { flatten {} } layer { dense {} }"), {2, 8, 8}, 3);
    return prefix_candidates(rewrite(graph, {.kind = LossKind::CrossEntropy}, {.training = true}));
  };
  const std::string conv = R"(layer { name: "a" conv { channels: 2 kernel: 1 } } )";
  EXPECT_EQ(candidates(conv + "layer { relu {} } layer { batch_norm {} } layer { relu {} }"), 2);
  EXPECT_EQ(candidates(conv + R"(layer { name: "b" relu {} } layer { input: ["a", "b"] add {} })"), 1);
  EXPECT_EQ(candidates("layer { conv { channels: 2 kernel: 1 groups: 2 } }"), 0);
}

}  // namespace
}  // namespace convoy
