#include <gtest/gtest.h>

#include <cmath>

#include "data/encoding/sample_encoder.h"
#include "data/format/shard_writer.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using FloatRows = std::vector<std::vector<float>>;

class TableEncoding : public testing::Test {
 protected:
  Path write_table(const std::vector<Column>& columns, const FloatRows& rows) {
    const Schema schema{{{.kind = InputKind::Table, .shape = {std::ssize(columns)}, .columns = columns}}};
    BlockBuilder block(schema);
    for (const auto& row : rows) block.add({.source = block.samples(), .inputs = {std::as_bytes(std::span(row))}});
    Path path = folder_ / (std::to_string(++tables_) + ".shard");
    ShardWriter writer(path, schema, {.origin = tables_});
    writer.add(pack_block(block, schema));
    writer.finish();
    writer.commit();
    return path;
  }

  static FloatRows encoded(const Preprocessing& preprocessing, const Dataset& data) {
    const SampleEncoder encoder(preprocessing, data);
    FloatRows rows;
    for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
      const Block block = data.read_block(index);
      for (int64_t i = 0; i < block.size(); ++i) {
        Batch one = encoder.make_batch(1);
        encoder.encode(block[i], 0, {}, one, 0);
        rows.push_back(one.inputs[0]);
      }
    }
    return rows;
  }

  /// The category "c" is named but never occurs.
  Dataset training() { return Dataset({write_table({{"x"}, {"kind", {"a", "b", "c"}}}, {{1, 0}, {NAN, 1}, {5, 1}})}); }

 private:
  TempFolder folder_;
  uint64_t tables_ = 0;
};

TEST_F(TableEncoding, AMissingNumberBecomesTheMeanAndSetsItsIndicator) {
  const Dataset data = training();
  EXPECT_EQ(encoded(fit_preprocessing(data, Normalize::Auto), data),
            (FloatRows{{-1, 0, 1, 0}, {0, 1, 0, 1}, {1, 0, 0, 1}}));
  EXPECT_EQ(encoded(fit_preprocessing(data, Normalize::None), data),
            (FloatRows{{1, 0, 1, 0}, {3, 1, 0, 1}, {5, 0, 0, 1}}));
}

TEST_F(TableEncoding, ColumnsAndCategoriesMatchByNameAndUnseenOnesAreZeros) {
  const Preprocessing fitted = fit_preprocessing(training(), Normalize::None);
  const Dataset later({write_table({{"kind", {"b", "c"}}, {"extra"}, {"x"}}, {{0, 9, 2}, {1, 9, 4}, {NAN, 9, 6}})});
  EXPECT_EQ(encoded(fitted, later), (FloatRows{{2, 0, 0, 1}, {4, 0, 0, 0}, {6, 0, 0, 0}}));
}

TEST_F(TableEncoding, AnAbsentOrRetypedColumnIsNamed) {
  const Preprocessing fitted = fit_preprocessing(training(), Normalize::Auto);
  const Dataset lacking({write_table({{"x"}}, {{1}})});
  EXPECT_TRUE(fails_with("lacks the column \"kind\"", [&] { return SampleEncoder(fitted, lacking); }));
  const Dataset retyped({write_table({{"x"}, {"kind"}}, {{1, 1}})});
  EXPECT_TRUE(fails_with("\"kind\" holds numbers", [&] { return SampleEncoder(fitted, retyped); }));
}

TEST_F(TableEncoding, TablesThatMetDifferentCategoriesAreJoinedByName) {
  const Dataset data(
      {write_table({{"kind", {"b", "c"}}}, {{0}, {1}}), write_table({{"kind", {"a", "c"}}}, {{0}, {1}})});
  EXPECT_EQ(data.input().statistics().category_counts[0], (std::vector<int64_t>{1, 1, 2}));
  EXPECT_EQ(encoded(fit_preprocessing(data, Normalize::Auto), data),
            (FloatRows{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}, {0, 0, 1}}));
}

}  // namespace
}  // namespace convoy
