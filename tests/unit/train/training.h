#pragma once

// Whole runs, with ranks as threads.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "model/model_file.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/ranks.h"
#include "support/temp_folder.h"
#include "train/train.h"
#include "workdir/run_files.h"

namespace convoy {

constexpr const char* kConvWithDropout = R"(
  layer { conv { channels: 5 kernel: 3 padding: 1 } } layer { elu {} } layer { max_pool { kernel: 2 } }
  layer { dropout { rate: 0.2 } } layer { flatten {} }
  layer { dense { outputs: 13 } } layer { tanh {} } layer { dropout {} } layer { dense {} }
)";

constexpr const char* kResidualWithNorms = R"(
  layer { conv { channels: 5 kernel: 3 padding: 1 bias: false } } layer { name: "bn1" batch_norm {} }
  layer { name: "stem" silu {} } layer { conv { channels: 5 kernel: 3 padding: 1 bias: false } }
  layer { name: "bn2" batch_norm { momentum: 0.3 } } layer { input: ["bn2", "stem"] add {} } layer { flatten {} }
  layer { dense { outputs: 7 } } layer { name: "bn3" batch_norm { epsilon: 0.1 } } layer { tanh {} }
  layer { name: "fc" dense {} }
)";

/// How a run is spread out, none of which may change its result.
struct Cluster {
  int ranks = 1;
  int threads = 1;
  std::optional<int64_t> micro_batch;
  int hosts = 1;
};

struct Trained {
  std::vector<float> weights;
  nlohmann::json report;
};

inline double largest_difference(const std::vector<float>& one, const std::vector<float>& other) {
  double largest = 0;
  for (size_t i = 0; i < one.size(); ++i) largest = std::max(largest, std::abs(double{one[i]} - other.at(i)));
  return largest;
}

/// Twenty SGD steps over 101 samples in batches of 17, unless a test says otherwise.
class Training : public testing::Test {
 protected:
  Training() {
    options.data = {write_data("train", class_schema({2, 6, 5}, 3), 101)};
    options.model.network = put_file(folder / "model.txtpb", kConvWithDropout);
    options.steps = 20;
    options.batch_size = 17;
    options.optimizer = OptimizerKind::Sgd;
    options.lr = 0.05;
    options.keep = 0;
  }

  Path write_data(const std::string& name, const Schema& schema, int64_t samples) const {
    return write_dataset(folder / name, schema, random_samples(schema, samples, samples));
  }

  /// On one sample, and so on one rank.
  void overflow_in_third_batch() {
    const Schema schema = number_schema({2}, 1);
    std::vector<TestSample> samples = random_samples(schema, 101);
    samples[50].target = {1e30};
    options.data = {write_dataset(folder / "outlier", schema, samples)};
    options.model = {.network = "linear", .scaling = {Normalize::None}};
    options.no_shuffle = true;
  }

  /// The options for a run in a new folder.
  TrainOptions options_for(const Cluster& cluster) {
    TrainOptions completed = options;
    completed.output = last_run = folder / fmt::format("run-{}", ++runs);
    completed.compute.threads = cluster.threads;
    completed.compute.micro_batch = cluster.micro_batch;
    complete_options(completed);
    return completed;
  }

  Trained train(const Cluster& cluster) {
    const TrainOptions completed = options_for(cluster);
    Outcome outcome;
    on_ranks(
        cluster.ranks,
        [&](Communicator& ranks) {
          const Outcome own = train_model(completed, "# a test\n", ranks).results;
          if (ranks.is_root()) outcome = own;
        },
        cluster.hosts);
    return {read_model(SafetensorsFile(last_run / kFinalModelFile)).weights, nlohmann::json::parse(outcome.json)};
  }

  std::string failure_on(const Cluster& cluster) {
    const TrainOptions completed = options_for(cluster);
    return shared_error_of(cluster.ranks, [&](Communicator& ranks) { train_model(completed, "# a test\n", ranks); })
        .what();
  }

  void expect_result_of_one_worker(const std::vector<Cluster>& clusters) {
    const Trained alone = train({});
    for (const Cluster& cluster : clusters) {
      SCOPED_TRACE(fmt::format("{} ranks of {} threads, micro-batch {}", cluster.ranks, cluster.threads,
                               cluster.micro_batch.value_or(0)));
      const Trained spread = train(cluster);
      EXPECT_LT(largest_difference(spread.weights, alone.weights), 1e-5);
      EXPECT_NEAR(spread.report["loss"], alone.report["loss"], 1e-5);
      if (options.val.empty()) continue;
      EXPECT_EQ(spread.report["val"]["samples"], alone.report["val"]["samples"]);
      EXPECT_EQ(spread.report["val"]["confusion"], alone.report["val"]["confusion"]);
      EXPECT_NEAR(spread.report["val"]["loss"], alone.report["val"]["loss"], 1e-5);
    }
  }

  void expect_bits_of_one_worker(std::optional<int64_t> micro_batch) {
    const Trained alone = train({});
    for (const auto& [ranks, threads, hosts] :
         {std::tuple{1, 2, 1}, {1, 5, 1}, {2, 1, 2}, {3, 2, 1}, {4, 1, 1}, {6, 1, 3}, {7, 1, 1}}) {
      SCOPED_TRACE(fmt::format("{} ranks of {} threads, micro-batch {}", ranks, threads, micro_batch.value_or(0)));
      const Trained spread = train({ranks, threads, micro_batch, hosts});
      for (const char* key : {"weights_hash", "loss", "val"}) EXPECT_EQ(spread.report[key], alone.report[key]);
    }
  }

  TempFolder folder;
  TrainOptions options;
  int runs = 0;
  Path last_run;
};

}  // namespace convoy
