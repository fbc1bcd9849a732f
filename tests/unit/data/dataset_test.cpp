#include "data/dataset.h"

#include <gtest/gtest.h>

#include "data/encoding/sample_encoder.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

class Datasets : public testing::Test {
 protected:
  Path write(const char* name, const Schema& schema, const std::vector<TestSample>& samples, int64_t shards = 1) {
    return write_dataset(folder / name, schema, samples, {.shards = shards, .origin = ++origin});
  }

  /// One sample of each of `labels`.
  Path write_classes(const char* name, const std::vector<std::string>& classes, const std::vector<double>& labels) {
    std::vector<TestSample> samples;
    samples.reserve(labels.size());
    for (const double label : labels) samples.push_back({{0}, {label}});
    return write(name, {{{.shape = {1}}}, {TargetKind::Class, classes}}, samples);
  }

  Path write_three_shards(const char* name, uint64_t seed = 0) {
    return write(name, class_schema({2}, 2), random_samples(class_schema({2}, 2), 9, seed), 3);
  }

  TempFolder folder;
  uint64_t origin = 0;
};

TEST_F(Datasets, ALostShardIsNoticedUnlessFilesAreNamed) {
  const Path data = write_three_shards("data");
  std::filesystem::remove(data / "2.shard");
  EXPECT_TRUE(fails_with("shard 2 of 3 is missing", [&] { return Dataset({data}); }));
  EXPECT_EQ(Dataset({data / "1.shard", data / "3.shard"}).samples(), 6);
}

TEST_F(Datasets, AShardGivenTwiceIsAnErrorUnderAnyName) {
  const Path data = write_three_shards("data");
  EXPECT_TRUE(fails_with("are the same shard", [&] { return Dataset({data, data / "2.shard"}); }));
  std::filesystem::copy(data / "1.shard", data / "copy.shard");
  EXPECT_TRUE(fails_with("are the same shard", [&] { return Dataset({data}); }));
}

TEST_F(Datasets, OrderAndFingerprintFollowContentNotNames) {
  const Path data = write_three_shards("data");
  std::filesystem::copy(data, folder / "copy");
  std::filesystem::rename(folder / "copy/1.shard", folder / "copy/9.shard");
  put_file(folder / "copy/._2.shard", "a resource fork");
  EXPECT_EQ(read_samples(Dataset({folder / "copy"})), read_samples(Dataset({data})));
  EXPECT_EQ(Dataset({folder / "copy"}).fingerprint(), Dataset({data}).fingerprint());
  EXPECT_NE(Dataset({write_three_shards("other", 1)}).fingerprint(), Dataset({data}).fingerprint());
}

TEST_F(Datasets, AFolderOfSplitsPointsToThem) {
  const Path train = write_three_shards("train");
  EXPECT_TRUE(fails_with(train.string(), [&] { return Dataset({folder.path()}); }));
}

TEST_F(Datasets, EmptyShardsAreHarmlessButNoSamplesIsAnError) {
  const Path sparse = write("sparse", {{{.shape = {1}}}}, {{{1}}}, 3);
  EXPECT_EQ(read_samples(Dataset({sparse, write("more", {{{.shape = {1}}}}, {{{2}}}, 2)})),
            (std::vector<TestSample>{{{1}}, {{2}}}));
  EXPECT_TRUE(fails_with("no samples", [&] { return Dataset({sparse / "2.shard"}); }));
}

TEST_F(Datasets, ClassesAreMergedByNameAndRowsNumberedThrough) {
  const Dataset data({write_classes("a", {"cat", "owl"}, {0, 1, 1}), write_classes("b", {"ant", "owl"}, {1, 0})});
  EXPECT_EQ(data.schema().targets.names, (std::vector<std::string>{"ant", "cat", "owl"}));
  EXPECT_EQ(data.statistics().class_counts, (std::vector<int64_t>{1, 1, 3}));
  EXPECT_EQ(read_samples(data), (std::vector<TestSample>{{{0}, {1}}, {{0}, {2}}, {{0}, {2}}, {{0}, {2}}, {{0}, {0}}}));
  EXPECT_EQ(data.read_block(1)[1].source, 4);
}

TEST_F(Datasets, SchemasMustAgree) {
  const Path first = write_three_shards("first");
  Schema bytes = class_schema({2}, 2);
  bytes.input().dtype = DType::U8;
  for (const Schema& schema : {class_schema({3}, 2), number_schema({2}, 1), Schema{{{.shape = {2}}}}, bytes}) {
    const Path other = write("other", schema, random_samples(schema, 2));
    EXPECT_TRUE(fails_with(schema.describe(), [&] { return Dataset({first, other}); }));
  }
}

TEST(ClassNames, SortByValueOnlyIfAllAreNumbers) {
  std::vector<std::string> names{"10", "2", "-1", "1.5"};
  sort_class_names(names);
  EXPECT_EQ(names, (std::vector<std::string>{"-1", "1.5", "2", "10"}));
  names = {"\u00e9", "a", "2", "Z", "10"};
  sort_class_names(names);
  EXPECT_EQ(names, (std::vector<std::string>{"10", "2", "Z", "a", "\u00e9"}));
}

TEST_F(Datasets, AutoScalingStandardisesEachChannelAndSparesConstantOnes) {
  // 75 values, so that the repeated scaling wraps in mid-sample.
  std::vector<TestSample> samples{{{}, {10}}, {{}, {30}}};
  std::vector<float> expected;
  for (int pixel = 0; pixel < 25; ++pixel) {
    samples[0].input.insert(samples[0].input.end(), {0, 7, 500});
    samples[1].input.insert(samples[1].input.end(), {4, 7, 300});
    expected.insert(expected.end(), {-1, 0, 1});
  }
  const Dataset data({write("data", number_schema({3, 5, 5}, 1), samples)});
  const Batch batch = encoded_samples(fit_preprocessing(data, Normalize::Auto), data);
  EXPECT_EQ(std::vector(batch.inputs[0].begin(), batch.inputs[0].begin() + 75), expected);
  EXPECT_EQ(batch.plain_targets[0], 10);
  EXPECT_EQ(batch.targets[0], -1);

  EXPECT_EQ(encoded_samples(fit_preprocessing(data, Normalize::Unit), data).inputs[0][73], 7.0F / 255);
  EXPECT_EQ(encoded_samples(fit_preprocessing(data, Normalize::None), data).inputs[0][74], 500);
}

TEST_F(Datasets, LaterDataMatchesTheModelsClassesByName) {
  const Preprocessing fitted =
      fit_preprocessing(Dataset({write_classes("train", {"ant", "cat", "owl"}, {0, 1, 2})}), Normalize::Auto);
  const Dataset test({write_classes("test", {"owl", "yak"}, {0})});
  EXPECT_EQ(encoded_samples(fitted, test).targets[0], 2);

  const Dataset unknown({write_classes("unknown", {"owl", "yak"}, {0, 1})});
  EXPECT_TRUE(fails_with("class \"yak\"", [&] { return SampleEncoder(fitted, unknown); }));
  const Dataset wider({write_three_shards("wider")});
  EXPECT_TRUE(fails_with("shape [2], but the model takes [1]", [&] { return SampleEncoder(fitted, wider); }));
}

}  // namespace
}  // namespace convoy
