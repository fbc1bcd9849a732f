#include "train/training.h"

namespace convoy {
namespace {

TEST_F(Training, RanksThreadsAndMicroBatchesAgree) {
  options.val = {write_data("val", class_schema({2, 6, 5}, 3), 23)};
  expect_result_of_one_worker({{2}, {3}, {5}, {1, 2}, {1, 3, 2}, {1, 8}, {1, 1, 1}, {2, 3, 1}, {3, 2, 4}, {5, 2, 1}});
}

TEST_F(Training, BatchNormAgreesHoweverItsGroupsAreSpread) {
  options.model.network = put_file(folder / "residual.txtpb", kResidualWithNorms);
  options.val = {write_data("val", class_schema({2, 6, 5}, 3), 23)};
  options.lr = 0.01;
  // One group; one sample too many; groups of two sizes; and fewer samples in a group than there are ranks.
  for (const int64_t group : {32, 8, 6, 4}) {
    SCOPED_TRACE(group);
    options.norm_group = group;
    expect_result_of_one_worker({{2}, {3, 2}, {5}, {1, 3, 2}, {2, 1, 1}});
  }
}

TEST_F(Training, RunsHaveTheSameBitsWithDropoutClippingAndClassWeights) {
  options.val = {write_data("val", class_schema({2, 6, 5}, 3), 23)};
  options.clip_norm = 0.5;
  options.class_weights = "balanced";
  options.augment = "hflip,crop:1";
  for (const std::optional<int64_t> micro_batch : {std::optional<int64_t>(), {1}, {3}})
    expect_bits_of_one_worker(micro_batch);
}

TEST_F(Training, RunsHaveTheSameBitsHoweverGroupsAreSpread) {
  options.model.network = put_file(folder / "residual.txtpb", kResidualWithNorms);
  options.lr = 0.01;
  options.steps = 8;
  for (const auto& [group, micro_batch] : {std::pair{32, 4}, {8, 3}, {7, 2}, {4, 1}, {4, 8}}) {
    SCOPED_TRACE(group);
    options.norm_group = group;
    expect_bits_of_one_worker(micro_batch);
  }
  options.batch_size = 20;  // which leaves a last batch of one
  expect_bits_of_one_worker(2);
}

TEST_F(Training, RunsHaveTheSameBitsWithALargeGradientAndScoresOfNumbers) {
  options.model.network = "mlp:521,521:tanh";
  options.data = {write_data("rows", number_schema({7}, 2), 13)};
  options.val = {write_data("val", number_schema({7}, 2), 29)};
  options.batch_size = 11;
  options.steps = 4;
  options.lr = 0.003;
  expect_bits_of_one_worker(2);
}

TEST_F(Training, BatchNormSurvivesALastBatchOfOne) {
  options.model.network = put_file(folder / "residual.txtpb", kResidualWithNorms);
  options.batch_size = 20;
  options.lr = 0.01;
  expect_result_of_one_worker({{3}});
  options.batch_size = 1;
  EXPECT_TRUE(mentions(failure_on({2}), "\"bn3\""));
}

TEST_F(Training, FrozenTensorsAndTheirStatisticsKeepTheirBits) {
  options.model.network = put_file(folder / "residual.txtpb", kResidualWithNorms);
  train({});
  const Model start = read_model(SafetensorsFile(last_run / kFinalModelFile));
  options.model.weights = last_run / kFinalModelFile;
  options.weight_decay = 0.1;
  options.freeze = {"bn*", "7.weight", "!bn3"};
  expect_result_of_one_worker({{2, 2}});
  const Model end = read_model(SafetensorsFile(last_run / kFinalModelFile));
  for (const Parameter& parameter : ParameterLayout(end.info.graph).parameters) {
    const bool is_frozen = parameter.layer == "bn1" || parameter.layer == "bn2" || parameter.name() == "7.weight";
    EXPECT_EQ(std::ranges::equal(parameter.in(std::span(start.weights)), parameter.in(std::span(end.weights))),
              is_frozen)
        << parameter.name();
  }
  EXPECT_EQ(end.info.batches_tracked, (std::map<std::string, int64_t>{{"bn1", 20}, {"bn2", 20}, {"bn3", 40}}));
}

TEST_F(Training, RanksWithNoSamplesChangeNothing) {
  options.data = {write_data("few", class_schema({2, 6, 5}, 3), 7)};
  options.val = {write_data("val", class_schema({2, 6, 5}, 3), 2)};
  options.batch_size = 3;
  expect_result_of_one_worker({{5}, {2, 2}, {1, 3}, {1, 1, 1}});
}

TEST_F(Training, AGradientInSeveralBucketsAgrees) {
  // The middle layer fills a bucket. The last batch leaves a rank and some workers idle.
  options.model.network = "mlp:1031,1031:tanh";
  options.data = {write_data("rows", number_schema({7}, 2), 13)};
  options.batch_size = 11;
  options.lr = 0.003;
  expect_result_of_one_worker({{2}, {3, 2, 1}});
}

TEST_F(Training, CpuAgreesWithTheReference) {
  const Trained on_cpu = train({2, 2});
  options.compute.device = DeviceKind::Reference;
  EXPECT_LT(largest_difference(on_cpu.weights, train({}).weights), 1e-5);
}

TEST_F(Training, ARerunGivesTheSameBitsAndAnotherSeedDoesNot) {
  const Trained first = train({3, 2});
  EXPECT_EQ(train({3, 2}).weights, first.weights);
  options.model.seed = 1;
  EXPECT_GT(largest_difference(train({3, 2}).weights, first.weights), 0.01);
}

TEST_F(Training, EveryOptimizerLearnsALine) {
  const Schema schema = number_schema({2}, 1);
  std::vector<TestSample> samples = random_samples(schema, 101);
  for (TestSample& sample : samples) sample.target = {3 * sample.input[0] - sample.input[1] + 10};
  options.data = options.val = {write_dataset(folder / "line", schema, samples)};
  options.model.network = "linear";
  options.steps = 200;
  options.val_every = "200steps";
  for (const OptimizerKind kind : {OptimizerKind::Sgd, OptimizerKind::Adam, OptimizerKind::AdamW}) {
    options.optimizer = kind;
    EXPECT_LT(train({2}).report["val"]["rmse"], 0.02) << kOptimizerNames.name(kind);
  }
}

TEST_F(Training, OneStepOnEachPartAveragesToOneStepOnAll) {
  options.data = {write_data("even", class_schema({2, 6, 5}, 3), 102)};
  options.steps = 1;
  options.batch_size = 102;
  const Trained whole = train({});
  std::vector<float> mean(whole.weights.size());
  for (const int part : {1, 2, 3}) {
    options.part = fmt::format("{}/3", part);
    const Trained own = train({part});
    EXPECT_EQ(own.report["samples"], 34);
    EXPECT_GT(largest_difference(own.weights, whole.weights), 1e-4);
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += own.weights[i] / 3;
  }
  EXPECT_LT(largest_difference(mean, whole.weights), 1e-6);
}

TEST_F(Training, RoundsOfPlainSgdAreTheUnbrokenRun) {
  options.model.network = put_file(folder / "norms.txtpb", kResidualWithNorms);
  options.momentum = 0;
  options.warmup = "9steps";
  options.part = "2/2";
  const Trained whole = train({});
  for (const int round : {1, 2}) {
    options.round = fmt::format("{}/3", round);
    train({round});
    options.model.weights = last_run / kFinalModelFile;
  }
  options.round = "3/3";
  const Trained last = train({3});
  EXPECT_EQ(last.report["steps"], 20);
  EXPECT_LT(largest_difference(last.weights, whole.weights), 1e-5);
}

TEST_F(Training, ALossThatIsNotFiniteStopsEveryRankAndNamesTheStep) {
  overflow_in_third_batch();
  for (const int ranks : {1, 3}) {
    EXPECT_EQ(failure_on({ranks}), "the loss is not finite at step 3 (epoch 1)");
    EXPECT_FALSE(std::filesystem::exists(last_run));
  }
}

TEST_F(Training, ACorruptBlockStopsEveryRank) {
  // Of so many blocks, the last is not among those that are read for the model's ranges.
  options.data = {write_data("long", class_schema({2, 6, 5}, 3), 133)};
  const Path shard = options.data[0] / "1.shard";
  const Path sound = write_data("sound", class_schema({2, 6, 5}, 3), 101);
  std::string bytes = content_of(shard);
  bytes.at(bytes.rfind(kBlockTag) + 40) ^= 1;
  put_file(shard, bytes);
  // In stored order and in one batch, only the last rank reads the last block.
  options.no_shuffle = true;
  options.batch_size = 133;
  for (const Cluster& cluster : {Cluster{1}, Cluster{3}, Cluster{3, 2, 4}}) {
    const std::string message = failure_on(cluster);
    EXPECT_TRUE(mentions(message, "1.shard is damaged"));
    EXPECT_EQ(message.starts_with("rank 2 on "), cluster.ranks == 3) << message;
    EXPECT_FALSE(std::filesystem::exists(last_run));
  }
  options.reproducible = true;
  EXPECT_TRUE(mentions(failure_on({3, 2, 4}), "1.shard is damaged"));
  options.val = std::exchange(options.data, {sound});
  // Validation deals out whole micro-batches, so they must be small for the last rank to get any.
  EXPECT_TRUE(mentions(failure_on({3, 1, 4}), "validating after step 20 (epoch 20): rank 2"));
  EXPECT_TRUE(std::filesystem::exists(last_run / kFinalModelFile));
}

}  // namespace
}  // namespace convoy
