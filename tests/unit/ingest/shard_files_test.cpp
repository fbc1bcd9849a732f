#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ingest/shard.h"
#include "support/arrays.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using ClassNames = std::vector<std::string>;

class Sharding : public testing::Test {
 protected:
  Path file(const std::string& content) { return put_file(folder / (std::to_string(++files) + ".npy"), content); }

  /// Rows of one feature, which counts from 0.
  Path counting_rows(int count) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return file(npy("<f4", "(" + std::to_string(count) + ",)", raw(values)));
  }

  /// Keeps the samples' order, and replaces the last output.
  Dataset shard(ShardOptions options) const {
    options.output = out;
    options.no_shuffle = options.force = true;
    shard_files(options);
    return Dataset({out});
  }

  ClassNames classes_from(const std::string& labels) {
    const Dataset data = shard({.inputs = {counting_rows(3)}, .label_files = {file(labels)}});
    ClassNames names;
    for (const TestSample& sample : read_samples(data)) {
      names.push_back(data.schema().targets.names.at(static_cast<size_t>(sample.target[0])));
    }
    return names;
  }

  TempFolder folder;
  Path out = folder / "out";
  int files = 0;
};

TEST_F(Sharding, ImagesAreStoredWithTheChannelFastestWhateverTheirLayout) {
  const std::vector<TestSample> expected{{{1, 4, 2, 5, 3, 6}}};
  const Path planes = file(npy("|u1", "(1, 2, 1, 3)", "\1\2\3\4\5\6"));
  EXPECT_EQ(read_samples(shard({.inputs = {planes}, .layout = Layout::Nchw})), expected);
  const Dataset pixels = shard({.inputs = {file(npy("|u1", "(1, 3, 2)", "\1\4\2\5\3\6"))}, .layout = Layout::Hwc});
  EXPECT_EQ(read_samples(pixels), expected);
  EXPECT_EQ(pixels.schema().input().shape, (Shape{2, 1, 3}));
  EXPECT_TRUE(fails_with("--layout", [&] { shard({.inputs = {planes}}); }));
}

TEST_F(Sharding, LabelsOfAnyTypeBecomeClassNames) {
  EXPECT_EQ(classes_from(npy("<i8", "(3,)", raw<int64_t>({9007199254740993, -1, 2}))),
            (ClassNames{"9007199254740993", "-1", "2"}));
  EXPECT_EQ(classes_from(npy("<f4", "(3, 1)", raw<float>({10, -0.0F, 0}))), (ClassNames{"10", "0", "0"}));
  EXPECT_EQ(classes_from(npy("|u1", "(3, 2)", raw<uint8_t>({0, 1, 1, 0, 0, 1}))), (ClassNames{"1", "0", "1"}));
  EXPECT_EQ(classes_from(npy("<U2", "(3,)", raw<uint32_t>({'o', 'x', 0xe9, 0, 'a', 0}))),
            (ClassNames{"ox", "\u00e9", "a"}));
}

TEST_F(Sharding, OneTargetFileMayServeSeveralInputs) {
  const Dataset data = shard({.inputs = {counting_rows(1), counting_rows(2)},
                              .regress_files = {file(npy("<f8", "(3, 2)", raw<double>({1, 2, 3, 4, 5, 0.1})))}});
  EXPECT_EQ(read_samples(data), (std::vector<TestSample>{{{0}, {1, 2}}, {{0}, {3, 4}}, {{1}, {5, 0.1F}}}));
}

TEST_F(Sharding, BadInputIsNamedAndLeavesNoOutput) {
  const Path two = counting_rows(2);
  const std::vector<std::pair<ShardOptions, std::string>> cases{
      {{.inputs = {two}, .label_files = {counting_rows(3)}}, "has 3 labels"},
      {{.inputs = {two, two}, .label_files = {counting_rows(3)}}, "have 4 samples"},
      {{.inputs = {two}, .label_files = {file(npy("<f4", "(2,)", raw<float>({1, 0.5})))}}, "label 2: 0.5"},
      {{.inputs = {file(npy("<f4", "(2,)", raw<float>({1, NAN})))}}, "sample 2, value 1: nan"},
      {{.inputs = {file(npy("<f8", "(1,)", raw<double>({1e39})))}}, "too large for float32"},
      {{.inputs = {two, file(npy("|u1", "(1,)", "a"))}}, "uint8 [1]"},
      {{.inputs = {file(npy("<f4", "(0, 3)", ""))}}, "no samples"},
      {{.inputs = {file(npy("<f4", "(3, 0)", ""))}}, "shape [0]"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(each.second, [&] { shard(each.first); }));
    EXPECT_FALSE(std::filesystem::exists(out)) << each.second;
  }
}

TEST_F(Sharding, SplitsOfSortedDataAreStratifiedAndShareNoSample) {
  const Path labels = file(npy("|u1", "(100,)", std::string(70, 9) + std::string(30, 2)));
  shard_files(
      {.inputs = {counting_rows(100)}, .label_files = {labels}, .output = out, .split = "a=0.8,b=0.2", .shards = 2});
  EXPECT_EQ(Dataset({out / "b"}).statistics().class_counts, (std::vector<int64_t>{6, 14}));
  EXPECT_EQ(Dataset({shards_in(out / "a").at(1)}).statistics().class_counts, (std::vector<int64_t>{12, 28}));
  std::vector<int> visits(100);
  for (const TestSample& sample : read_samples(Dataset({out / "a", out / "b"}))) {
    ++visits.at(static_cast<size_t>(sample.input[0]));
    EXPECT_EQ(sample.target[0], sample.input[0] < 70 ? 1 : 0);
  }
  EXPECT_EQ(visits, std::vector<int>(100, 1));
}

TEST_F(Sharding, TheBytesDependOnTheSamplesAndTheSeedAlone) {
  const auto bytes_for = [&](uint64_t seed) {
    shard_files({.inputs = {counting_rows(50)}, .output = out, .seed = seed, .force = true});
    return content_of(shards_in(out).at(0));
  };
  const std::string first = bytes_for(1);
  EXPECT_EQ(bytes_for(1), first);
  EXPECT_NE(bytes_for(2), first);
}

TEST_F(Sharding, ForceRemovesTheWholeEarlierDataSetAndNothingElse) {
  ShardOptions options{.inputs = {counting_rows(20)}, .output = out, .split = "train=0.5,test=0.5", .shards = 3};
  shard_files(options);
  put_file(out / "train/notes.shard", "not ours");
  options.split = "train=0.5,val=0.5";
  options.shards = 1;
  EXPECT_TRUE(fails_with("--force", [&] { shard_files(options); }));
  EXPECT_EQ(names_in(out), (std::vector<std::string>{"test", "train"}));

  options.force = true;
  shard_files(options);
  EXPECT_EQ(names_in(out), (std::vector<std::string>{"train", "val"}));
  EXPECT_EQ(names_in(out / "train"), (std::vector<std::string>{"notes.shard", "part-0001-of-0001.shard"}));
}

TEST_F(Sharding, LargeSamplesAreStoredSingly) {
  const Dataset data = shard({.inputs = {file(npy("|u1", "(3, 128, 128)", std::string(49152, 'a')))}});
  EXPECT_EQ(data.blocks().size(), 3U);
}

}  // namespace
}  // namespace convoy
