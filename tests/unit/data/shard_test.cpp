#include <gtest/gtest.h>

#include <cmath>

#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

TEST(Shard, GivesBackWhatWasWritten) {
  for (Schema schema : {class_schema({3, 4, 5}, 3), number_schema({7}, 2), Schema{{{.shape = {1}}}}}) {
    for (const DType dtype : {DType::U8, DType::F16, DType::F32}) {
      const TempFolder folder;
      schema.input().dtype = dtype;
      std::vector<TestSample> samples = random_samples(schema, 23);
      for (int i = 0; i < 23; i += 3) samples[i].id = "cat/" + std::string(i, 'x');
      const Dataset data({write_dataset(folder.path(), schema, samples, {.shards = 2, .block_samples = 5})});
      EXPECT_EQ(data.schema().describe(), schema.describe());
      EXPECT_EQ(data.schema().targets, schema.targets);
      EXPECT_EQ(data.samples(), 23);
      EXPECT_EQ(data.shard_count(), 2);
      EXPECT_EQ(read_samples(data), samples);
    }
  }
}

TEST(Shard, ZerosCostAlmostNoDisk) {
  const TempFolder folder;
  const std::vector<TestSample> samples(4, {.input = std::vector<double>(65536)});
  const Dataset data({write_dataset(folder.path(), {{{.shape = {1, 256, 256}}}}, samples)});
  EXPECT_LT(data.file_bytes(), 1000);
  EXPECT_EQ(data.input().statistics().nonzeros, 0);
  EXPECT_EQ(read_samples(data), samples);
}

class DamagedShard : public testing::Test {
 protected:
  DamagedShard() {
    // One block is compressed and one is not.
    Schema schema = class_schema({1, 16, 16}, 2);
    schema.input().dtype = DType::U8;
    std::vector<TestSample> samples = random_samples(schema, 2);
    samples[0].input.assign(256, 0);
    whole = content_of(write_dataset(folder.path(), schema, samples, {.block_samples = 1}) / "1.shard");
  }

  std::string error_reading(std::string_view content) const {
    std::filesystem::remove(folder / "1.shard");  // some file systems sync a file that is overwritten
    return error_of([&] { read_samples(Dataset({put_file(folder / "1.shard", content)})); });
  }

  TempFolder folder;
  std::string whole;
};

TEST_F(DamagedShard, EveryTruncationIsAnErrorThatNamesIt) {
  for (size_t size = 0; size < whole.size(); ++size) {
    ASSERT_TRUE(mentions(error_reading(whole.substr(0, size)), "1.shard")) << "cut to " << size;
  }
}

TEST_F(DamagedShard, EveryChangedByteIsAnErrorThatNamesIt) {
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const int mask : {0x01, 0x80, 0xff}) {
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ mask);
      ASSERT_TRUE(mentions(error_reading(changed), "1.shard")) << "byte " << at << " ^ " << mask;
    }
  }
}

TEST_F(DamagedShard, OtherFilesAreToldApartFromDamage) {
  EXPECT_TRUE(mentions(error_reading(whole + whole), "joined"));
  EXPECT_TRUE(mentions(error_reading("a,b\n1,2\n"), "not a convoy shard"));
  whole[kShardMagic.size()] = kShardVersion + 1;
  EXPECT_TRUE(mentions(error_reading(whole), "use a newer convoy"));
}

TEST_F(DamagedShard, ReplacingItWhileItIsOpenIsAnError) {
  const Dataset data({folder.path()});
  const Path path = folder / "1.shard";
  std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + std::chrono::seconds(2));
  EXPECT_TRUE(fails_with("was changed", [&] { data.read_block(0); }));
}

// Checksums do not guard against a faulty writer, so the decoders must stand alone.
TEST(Shard, ContradictionsUnderAGoodChecksumAreErrors) {
  const Schema schema = class_schema({2}, 2);
  const auto body = [&](int32_t label, size_t input_bytes) {
    BlockBuilder builder(schema);
    builder.add({.target = bytes_of_value(label), .inputs = {Bytes(input_bytes)}});
    return builder.body();
  };
  EXPECT_EQ(Block(body(1, 8), 1, schema)[0].label(), 1);
  EXPECT_THROW(Block(body(2, 8), 1, schema), Error);
  EXPECT_THROW(Block(body(-1, 8), 1, schema), Error);
  EXPECT_THROW(Block(body(1, 7), 1, schema), Error);
  EXPECT_THROW(Block(body(1, 8), 2, schema), Error);

  EXPECT_THROW(decode_header(encode_header({{{.shape = {2, 2, 2, 2, 2}}}})), Error);
  EXPECT_THROW(decode_header(encode_header({{{.shape = {1, 1 << 20, 1 << 20}}}})), Error);
  ShardTrailer trailer{.statistics = Statistics::empty(schema)};
  EXPECT_NO_THROW(decode_trailer(encode_trailer(trailer), schema));
  EXPECT_THROW(decode_trailer(encode_trailer(trailer), class_schema({3}, 2)), Error);
  EXPECT_THROW(decode_trailer(encode_trailer(trailer), class_schema({2}, 3)), Error);
  trailer.identity.index = 2;
  EXPECT_THROW(decode_trailer(encode_trailer(trailer), schema), Error);
}

TEST(Shard, AnIndexMayNotClaimMoreThanItsFramesCouldHold) {
  const Schema schema = class_schema({2}, 2);
  const auto decode_index = [&](const BlockEntry& block) {
    decode_trailer(encode_trailer({.blocks = {block}, .statistics = Statistics::empty(schema)}), schema);
  };
  EXPECT_THROW(decode_index({.samples = 1 << 25, .frame_bytes = 64, .body_bytes = 1 << 30}), Error);

  const Bytes zeros(16 << 20);
  const Bytes frame = encode_frame(kBlockTag, encode_block(zeros, 1));
  EXPECT_NO_THROW(decode_index({.samples = 1, .frame_bytes = std::ssize(frame), .body_bytes = std::ssize(zeros)}));
}

void expect_two_pass_moments(const Moments& moments, const std::vector<double>& values) {
  double mean = 0;
  for (const double value : values) mean += value;
  mean /= std::ssize(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  EXPECT_EQ(moments.count, std::ssize(values));
  EXPECT_NEAR(moments.mean, mean, 1e-6);
  EXPECT_NEAR(moments.deviation(), std::sqrt(squares / std::ssize(values)), 1e-7);
  EXPECT_EQ(moments.min, std::ranges::min(values));
  EXPECT_EQ(moments.max, std::ranges::max(values));
}

TEST(Statistics, MatchTwoPassesEvenWhenTheMeanDwarfsTheSpread) {
  for (const Shape& shape : {Shape{1}, Shape{19}, Shape{3, 17, 13}}) {
    const TempFolder folder;
    const Schema schema = number_schema(shape, 1);
    std::vector<TestSample> samples = random_samples(schema, 101);
    std::vector<std::vector<double>> channels(shape[0]);
    std::vector<double> targets;
    for (TestSample& sample : samples) {
      for (int64_t i = 0; i < std::ssize(sample.input); ++i) {
        sample.input[i] = std::round(2 * sample.input[i]) + 1.6e7 + 100.0 * (i % shape[0]);
        channels[i % shape[0]].push_back(sample.input[i]);
      }
      targets.push_back(sample.target[0]);
    }
    const Dataset data({write_dataset(folder.path(), schema, samples, {.shards = 3, .block_samples = 11})});
    for (int64_t i = 0; i < shape[0]; ++i) expect_two_pass_moments(data.input().statistics().moments[i], channels[i]);
    expect_two_pass_moments(data.statistics().targets[0], targets);
    EXPECT_EQ(data.input().statistics().nonzeros, 101 * element_count(shape));
  }
}

}  // namespace
}  // namespace convoy
