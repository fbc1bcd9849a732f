#include "base/text.h"
#include "train/training.h"

namespace convoy {
namespace {

SyncOptions sync_options(const std::string& flags) {
  SyncOptions sync;
  cli::Command command("train", "", "");
  declare_sync_options(command, sync);
  std::vector<std::string> words{"train"};
  for (const std::string_view word : split(flags, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  std::vector<const char*> argv(words.size());
  std::ranges::transform(words, argv.begin(), [](const std::string& word) { return word.c_str(); });
  command.parse(static_cast<int>(argv.size()), argv.data());
  command.assign("");
  return sync;
}

class Strategies : public Training {
 protected:
  /// The `flags` make no more difference on these clusters than rounding does.
  void expect_same_result(const std::vector<Cluster>& clusters, const std::string& flags, double tolerance = 1e-5) {
    const Trained exact = train({});
    const SyncOptions before = std::exchange(options.sync, sync_options(flags));
    for (const Cluster& cluster : clusters) {
      SCOPED_TRACE(fmt::format("{} ranks of {} threads on {} hosts", cluster.ranks, cluster.threads, cluster.hosts));
      const Trained other = train(cluster);
      EXPECT_LT(largest_difference(other.weights, exact.weights), tolerance);
      EXPECT_NEAR(other.report["loss"], exact.report["loss"], tolerance);
    }
    options.sync = before;
  }

  static std::vector<std::string> inexact_strategies() {
    return {"--compress bf16", "--compress powersgd:1", "--sync average --sync-every 4",
            "--sync average --compress f16 --sync-every 4 --exact-start 9steps", "--sync async"};
  }
};

TEST_F(Strategies, ExactSumsAgreeAcrossHostsWhileTheBackwardPassGoesOn) {
  options.data = {write_data("rows", class_schema({5}, 3), 40)};
  options.model.network = "mlp:1031,1031:tanh";
  options.steps = 4;
  options.clip_norm = 0.1;
  options.compute.disabled = {Optimization::Tuning};
  expect_same_result({{2, 1, {}, 2}, {5, 2, 2, 3}}, "");
}

TEST_F(Strategies, AveragingAfterEveryStepOfPlainSgdIsAllreduce) {
  options.momentum = 0;
  options.weight_decay = 0.01;
  // The last batch of an epoch has one sample, so the other ranks are idle.
  options.batch_size = 20;
  expect_same_result({{1}, {2}, {3, 2, 2}, {7, 1, {}, 3}}, "--sync average --sync-every 1");
}

TEST_F(Strategies, SoItIsWithBatchNormWhereEachRankHasWholeGroups) {
  options.data = {write_data("even", class_schema({2, 6, 5}, 3), 96)};
  options.model.network = put_file(folder / "norms.txtpb", kResidualWithNorms);
  options.momentum = 0;
  options.batch_size = 24;
  options.norm_group = 4;
  options.steps = 8;
  options.freeze = {"bn1"};
  expect_same_result({{2}, {3}}, "--sync average --sync-every 1");
}

TEST_F(Strategies, AnExactStartThatLastsIsAllreduce) {
  options.optimizer = OptimizerKind::Adam;
  options.lr = 1e-3;
  options.clip_norm = 0.5;
  options.class_weights = "balanced";
  expect_same_result({{3}}, "--sync average --compress bf16 --exact-start 20steps");
}

TEST_F(Strategies, AveragingIsRepeatableWheneverItValidatesOrSaves) {
  options.sync =
      sync_options("--sync average --compress powersgd:1 --sync-every 4 --outer-lr 0.7 --outer-momentum 0.5");
  const Trained plain = train({3});
  options.val = options.data;
  options.val_every = "3steps";
  options.checkpoint_every = "0.001s";
  EXPECT_EQ(train({3}).report["weights_hash"], plain.report["weights_hash"]);
}

TEST_F(Strategies, AReplicaKeepsWhatPowerSgdLeavesOutOfAnAverage) {
  expect_same_result({{1}}, "--sync average --compress powersgd:1 --sync-every 4");
}

TEST_F(Strategies, PowerSgdIsTheSameOnAnyNumberOfRanks) {
  const Trained exact = train({});
  options.sync.compress = "powersgd:2";
  EXPECT_GT(largest_difference(train({}).weights, exact.weights), 1e-3);
  expect_same_result({{3}, {2, 2, 3}, {5, 1, {}, 2}}, "--compress powersgd:2");
}

TEST_F(Strategies, SixteenBitsStayCloseAndHalveTheTraffic) {
  expect_same_result({{2}, {5, 1, {}, 3}}, "--compress bf16", 3e-3);
  expect_same_result({{3}}, "--compress f16", 3e-4);
  const double exact_bytes = train({2}).report["bytes_sent"];
  options.sync.compress = "bf16";
  const Json halved = train({2}).report;
  // The loss and the other scalars of a step are not compressed.
  const double scalar_bytes = 560 * halved["steps"].get<double>();
  EXPECT_NEAR(halved["bytes_sent"], (exact_bytes + scalar_bytes) / 2, exact_bytes / 100);
}

TEST_F(Strategies, AsyncWithoutStalenessIsTheTrainingOfOneRank) {
  options.optimizer = OptimizerKind::AdamW;
  options.lr = 1e-3;
  options.clip_norm = 0.5;
  options.class_weights = "balanced";
  options.freeze = {"0.bias"};
  expect_same_result({{1}, {2}, {3, 2, 4}, {9}}, "--sync async --staleness 0");
}

TEST_F(Strategies, AsyncServesAModelTooSmallForEveryRankToHaveASlice) {
  options.data = {write_data("rows", number_schema({2}, 1), 50)};
  options.model.network = "linear";
  expect_same_result({{5}}, "--sync async --staleness 0");
}

TEST_F(Strategies, HogwildOnOneThreadIsPlainTraining) {
  options.model.network = put_file(folder / "norms.txtpb", kResidualWithNorms);
  options.optimizer = OptimizerKind::Adam;
  options.lr = 1e-3;
  const Trained plain = train({});
  options.sync = sync_options("--sync hogwild");
  EXPECT_EQ(train({}).report["weights_hash"], plain.report["weights_hash"]);
}

TEST_F(Strategies, EachLearnsAndUsesEverySampleOnce) {
  const Schema schema = number_schema({4}, 1);
  std::vector<TestSample> samples = random_samples(schema, 203);
  for (TestSample& sample : samples) sample.target = {2 * sample.input[0] - sample.input[3]};
  options.val = options.data = {write_dataset(folder / "line", schema, samples)};
  options.model.network =
      put_file(folder / "line.txtpb", "layer { dense { outputs: 16 } } layer { batch_norm {} } layer { dense {} }");
  options.steps = 400;
  options.batch_size = 64;
  options.momentum = 0.5;
  options.lr = 0.005;
  for (const std::string& sync : inexact_strategies()) {
    options.sync = sync_options(sync);
    EXPECT_GT(train({3}).report["val"]["r2"], 0.95) << sync;
  }
  options.sync = sync_options("--sync hogwild");
  EXPECT_GT(train({1, 3}).report["val"]["r2"], 0.95);
}

TEST_F(Strategies, EachStopsEveryRankAtTheStepWhoseLossIsNotFinite) {
  overflow_in_third_batch();
  for (const std::string& sync : inexact_strategies()) {
    options.sync = sync_options(sync);
    EXPECT_EQ(failure_on({3}), "the loss is not finite at step 3 (epoch 1)");
  }
  options.sync = sync_options("--sync hogwild");
  EXPECT_EQ(failure_on({1, 3}), "the loss is not finite at step 3 (epoch 1)");
}

TEST_F(Strategies, EachStopsEveryRankAtACorruptBlock) {
  const Path shard = options.data[0] / "1.shard";
  std::string bytes = content_of(shard);
  bytes.at(bytes.rfind(kBlockTag) + 40) ^= 1;
  put_file(shard, bytes);
  for (const std::string& sync : inexact_strategies()) {
    options.sync = sync_options(sync);
    EXPECT_TRUE(mentions(failure_on({3}), "1.shard is damaged"));
  }
  options.sync = sync_options("--sync hogwild");
  EXPECT_TRUE(mentions(failure_on({1, 3}), "1.shard is damaged"));
}

}  // namespace
}  // namespace convoy
