#include <gtest/gtest.h>

#include "data/format/token_row.h"
#include "data/text/tokenizer.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using TokenFloats = std::vector<float>;

struct TestText {
  std::vector<uint32_t> ids;
  size_t second_size = 0;
  bool is_truncated = false;
};

TokenizerFiles made_up_files() { return {{{"tokenizer.json", std::string(5000, 'x')}, {"tokenizer_config.json", ""}}}; }

class TextShards : public testing::Test {
 protected:
  static Schema schema_of(int64_t vocabulary, TargetKind kind, uint64_t fingerprint = 7) {
    const auto tokenizer = StoredTokenizer::shared({fingerprint, vocabulary, pack_tokenizer_files(made_up_files())});
    return {.inputs = {token_form({tokenizer, 8, {"text"}}, 8)},
            .targets = {.kind = kind, .vocabulary = kind == TargetKind::NextToken ? vocabulary : 0}};
  }

  Path write(const Schema& schema, const std::vector<TestText>& texts) {
    Path path = folder_ / (std::to_string(++shards_) + ".shard");
    ShardWriter writer(path, schema, {.origin = shards_});
    BlockBuilder block(schema);
    for (const TestText& text : texts) {
      Bytes row;
      append_token_row(row, text.ids, schema.input().dtype, text.second_size, text.is_truncated);
      block.add({.source = block.samples(), .inputs = {row}});
    }
    writer.add(pack_block(block, schema));
    writer.finish();
    writer.commit();
    return path;
  }

 private:
  TempFolder folder_;
  uint64_t shards_ = 0;
};

TEST_F(TextShards, ATextGivesIdsAMaskTypesAndNextTokens) {
  for (const uint32_t largest : {65'535U, 65'536U}) {
    const Dataset data({write(schema_of(largest + 1, TargetKind::NextToken), {{{5, largest, 0}, 1}, {{9}}})});
    const Preprocessing preprocessing = fit_preprocessing(data, Normalize::Auto);
    EXPECT_EQ(preprocessing.output_shape(), (Shape{largest + 1, 3}));
    const Batch batch = encoded_samples(preprocessing, data);
    EXPECT_EQ(batch.inputs[0], (TokenFloats{5, static_cast<float>(largest), 0, 9, -1, -1}));
    EXPECT_EQ(batch.inputs[1], (TokenFloats{1, 1, 1, 1, 0, 0}));
    EXPECT_EQ(batch.inputs[2], (TokenFloats{0, 0, 1, 0, 0, 0}));
    EXPECT_EQ(batch.targets, (TokenFloats{static_cast<float>(largest), 0, -1, -1, -1, -1}));
  }
}

TEST_F(TextShards, ADataSetAddsUpItsShardsCountsAndKeepsOneTokenizer) {
  const Schema schema = schema_of(10, TargetKind::None);
  const std::vector<Path> paths{write(schema, {{{1, 2}}, {{3}}}), write(schema, {{{1, 2, 3, 4, 5}, 2, true}})};
  const Dataset data(paths);
  const TokenCounts& counts = data.input().statistics().text;
  EXPECT_EQ((Shape{counts.tokens, counts.longest, counts.truncated, counts.second_tokens}), (Shape{8, 5, 1, 2}));
  EXPECT_EQ(data.schema().input().shape, Shape{5});
  EXPECT_EQ(data.mean_tokens(), 3);
  EXPECT_EQ(data.schema().input().text, schema.input().text);
  EXPECT_EQ(data.schema().input().text.tokenizer->files(), made_up_files());
  EXPECT_EQ(ShardReader(paths[1]).schema().input().text.tokenizer, data.schema().input().text.tokenizer);
}

TEST_F(TextShards, AnotherTokenizerIsRefused) {
  const Path first = write(schema_of(10, TargetKind::None), {{{1}}});
  const Path other = write(schema_of(10, TargetKind::None, 8), {{{1}}});
  EXPECT_TRUE(fails_with("another tokenizer", [&] { Dataset({first, other}); }));
  const Preprocessing model = fit_preprocessing(Dataset({first}), Normalize::Auto);
  EXPECT_TRUE(fails_with("another tokenizer", [&] { encoded_samples(model, Dataset({other})); }));
}

TEST_F(TextShards, ABlockRefusesTextsThatCannotBe) {
  const Schema schema = schema_of(10, TargetKind::None);
  for (const TestText& text : {TestText{}, {{10}}, {{1}, 2}, {std::vector<uint32_t>(9)}})
    EXPECT_TRUE(fails_with("do not fit the schema", [&] { write(schema, {text}); }));
}

TEST(StoredTokenizer, RefusesDamagedFilesAndNamesThatLeaveAFolder) {
  StoredTokenizer cut{.packed_files = pack_tokenizer_files(made_up_files())};
  cut.packed_files.pop_back();
  EXPECT_TRUE(fails_with("damaged", [&] { cut.files(); }));
  EXPECT_TRUE(fails_with("damaged", [] { StoredTokenizer().files(); }));
  const StoredTokenizer outside{.packed_files = pack_tokenizer_files({{{"../tokenizer.json", "{}"}}})};
  EXPECT_TRUE(fails_with("damaged", [&] { outside.files(); }));
}

}  // namespace
}  // namespace convoy
