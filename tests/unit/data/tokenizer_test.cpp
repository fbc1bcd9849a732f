// tests/pytorch/test_tokenizers.py compares the ids with those of `tokenizers`. The ids here are worked by hand.

#include "data/text/tokenizer.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "base/io/json.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using TokenIds = std::vector<uint32_t>;

constexpr std::string_view kWordPieceJson = R"({
  "version": "1.0",
  "added_tokens": [{"id": 3, "content": "[MASK]", "special": true}],
  "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
  "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
  "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "[MASK]": 3, "cafe": 4, "##s": 5, "a": 6, "!": 7, "中": 8,
                      "ca": 9}}})";

constexpr std::string_view kBpeJson = R"({
  "added_tokens": [{"id": 9, "content": "<|endoftext|>", "special": true}],
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
  "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "Ġ": 2, "Ċ": 3, "aa": 4, "ab": 5, "Ġab": 6, "ĠĠ": 7, "ba": 8},
            "merges": ["a b", "a a", "Ġ ab", "Ġ Ġ"]}})";

/// `json` with a merge patch (RFC 7386), and a tokenizer_config.json if `config` is not empty.
TokenizerFiles patched_files(std::string_view json, std::string_view patch = "{}", const std::string& config = {}) {
  ParsedJson patched = parse_json(json);
  patched.merge_patch(parse_json(patch));
  TokenizerFiles files{{{"tokenizer.json", patched.dump()}}};
  if (!config.empty()) files.files["tokenizer_config.json"] = config;
  return files;
}

Tokenizer patched_tokenizer(std::string_view json, std::string_view patch = "{}", const std::string& config = {}) {
  return Tokenizer(patched_files(json, patch, config));
}

/// A patch that splits at the JSON string `pattern`.
std::string split_patch(const std::string& pattern) {
  return R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "invert": false, "pattern": {"Regex": ")" +
         pattern + R"("}}})";
}

TokenIds token_ids(const Tokenizer& tokenizer, std::string_view text) {
  TokenIds ids;
  Tokenizer::Encoder(tokenizer).encode(text, ids);
  return ids;
}

std::string repeated_text(std::string_view part, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += part;
  return text;
}

TEST(Tokenizer, WordPieceNormalizesAndTakesTheLongestPieces) {
  const Tokenizer tokenizer = patched_tokenizer(kWordPieceJson);
  EXPECT_EQ(token_ids(tokenizer, "CAFÉS!\ta中a[MASK] cax"), TokenIds({4, 5, 7, 6, 8, 6, 3, 0}));
  EXPECT_EQ(token_ids(tokenizer, " \n"), TokenIds());
  EXPECT_EQ(tokenizer.vocabulary_size(), 10);
  EXPECT_EQ(tokenizer.end_of_text(), std::nullopt);
}

TEST(Tokenizer, BpeMergesByRankAndThenFromTheLeft) {
  const Tokenizer tokenizer = patched_tokenizer(kBpeJson);
  EXPECT_EQ(token_ids(tokenizer, "aab   ab\naaa<|endoftext|>ba"), TokenIds({0, 5, 7, 6, 3, 4, 0, 9, 1, 0}));
  EXPECT_EQ(token_ids(patched_tokenizer(kBpeJson, R"({"model": {"ignore_merges": true}})"), "ba"), TokenIds({8}));
  EXPECT_EQ(tokenizer.end_of_text(), 9);
}

TEST(Tokenizer, TruncatesTheLongerTextFirst) {
  Tokenizer::Encoder encoder(patched_tokenizer(kWordPieceJson));
  const Encoded pair = encoder.encode_sample("a a a a a", "! !", 8);
  EXPECT_EQ(pair.ids, TokenIds({1, 6, 6, 6, 2, 7, 7, 2}));
  EXPECT_EQ(pair.second_type_start, 5);
  EXPECT_TRUE(pair.truncated);

  const std::string text = repeated_text("a ", 5000);
  for (const int64_t length : {2, 3, 513, 514, 515, 5001, 5002}) {
    const Encoded single = encoder.encode_sample(text, std::nullopt, length);
    EXPECT_EQ(single.ids.size(), length);
    EXPECT_EQ(single.second_type_start, length);
    EXPECT_EQ(single.truncated, length < 5002);
  }
  EXPECT_TRUE(fails_with("3 special tokens", [&] { encoder.encode_sample("a", "a", 2); }));
}

TEST(Tokenizer, RefusesTextThatIsNotUtf8) {
  EXPECT_TRUE(fails_with("not UTF-8 at byte 3", [] { token_ids(patched_tokenizer(kBpeJson), "ab\xe4"); }));
}

TEST(Tokenizer, CutsOnlyWhereThePartsGiveTheSameIds) {
  const Tokenizer tokenizer = patched_tokenizer(kBpeJson);
  EXPECT_EQ(tokenizer.safe_cut("ab ab   ab"), 5);
  EXPECT_EQ(tokenizer.safe_cut("中\n\xe4\xb8"), 3);
  for (const char* text : {"", " ", "abab", "  ab", "\xb8\xad ab"}) EXPECT_EQ(tokenizer.safe_cut(text), 0) << text;
  EXPECT_EQ(patched_tokenizer(kBpeJson, R"({"added_tokens": [{"id": 9, "content": "b a"}]})").safe_cut("a b a"), 1);
  EXPECT_EQ(patched_tokenizer(kWordPieceJson, split_patch("a a")).safe_cut("a a a"), 0);
}

// Each would take hours if its time were quadratic.
TEST(Tokenizer, TakesLongRunsOfOneCharacter) {
  constexpr size_t kCount = 300'000;
  const Tokenizer bpe = patched_tokenizer(kBpeJson);
  EXPECT_EQ(token_ids(bpe, std::string(2 * kCount, 'a')), TokenIds(kCount, 4));
  EXPECT_EQ(token_ids(bpe, std::string(2 * kCount, ' ')), TokenIds(kCount, 7));
  const Tokenizer word_piece = patched_tokenizer(kWordPieceJson);
  EXPECT_EQ(token_ids(word_piece, "ca" + std::string(kCount, 's')), TokenIds({0}));
  EXPECT_EQ(token_ids(word_piece, "a" + repeated_text("\u0301\u0323", kCount)), TokenIds({6}));
  const Tokenizer split = patched_tokenizer(kWordPieceJson, split_patch(R"(\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+)"));
  EXPECT_EQ(token_ids(split, std::string(10 * kCount, ' ') + "a"), TokenIds({0, 0, 6}));
}

TEST(Tokenizer, StopsAPatternThatBacktracksWithoutEnd) {
  const Tokenizer tokenizer = patched_tokenizer(kWordPieceJson, split_patch("(a|aa)+$"));
  EXPECT_TRUE(
      fails_with("a pattern in tokenizer.json fails", [&] { token_ids(tokenizer, std::string(80, 'a') + "!"); }));
}

TEST(Tokenizer, ServesSeveralThreads) {
  const Tokenizer tokenizer = patched_tokenizer(kWordPieceJson, split_patch("!"));
  const std::string text = repeated_text("Cafés!", 2000);
  std::array<TokenIds, 3> results;
  {
    std::vector<std::jthread> threads;
    for (TokenIds& ids : results) threads.emplace_back([&] { ids = token_ids(tokenizer, text); });
  }
  TokenIds expected;
  for (int i = 0; i < 2000; ++i) expected.insert(expected.end(), {4, 5, 7});
  for (const TokenIds& ids : results) EXPECT_EQ(ids, expected);
}

TEST(TokenizerFingerprint, IgnoresSpelling) {
  const uint64_t fingerprint = Tokenizer(TokenizerFiles{{{"tokenizer.json", std::string(kBpeJson)}}}).fingerprint();
  for (const char* patch : {
           R"({"model": {"type": null, "merges": [["a", "b"], ["a", "a"], ["Ġ", "ab"], ["Ġ", "Ġ"]]}})",
           R"({"model": {"dropout": 0.0, "end_of_word_suffix": ""}, "decoder": {"type": "ByteLevel"}})",
           R"({"normalizer": {"type": "Sequence", "normalizers": []}, "post_processor": {"type": "ByteLevel"}})",
           R"({"truncation": {"max_length": 9, "direction": "Right"}, "padding": {"pad_id": 0}})",
       }) {
    EXPECT_EQ(patched_tokenizer(kBpeJson, patch, R"({"model_max_length": 5})").fingerprint(), fingerprint) << patch;
  }
}

TEST(TokenizerFingerprint, ChangesWithTheIds) {
  std::set<uint64_t> seen;
  for (const char* patch : {
           "{}",
           R"({"model": {"vocab": {"a": 1, "b": 0}}})",
           R"({"model": {"merges": ["a a", "a b", "Ġ ab", "Ġ Ġ"]}})",
           R"({"model": {"ignore_merges": true}})",
           R"({"normalizer": {"type": "NFC"}})",
           R"({"pre_tokenizer": {"add_prefix_space": true}})",
           R"({"added_tokens": [{"id": 9, "content": "<|endoftext|>", "special": true, "lstrip": true}]})",
           R"({"post_processor": {"type": "BertProcessing", "cls": ["a", 0], "sep": ["b", 1]}})",
       }) {
    EXPECT_TRUE(seen.insert(patched_tokenizer(kBpeJson, patch).fingerprint()).second) << patch;
  }
}

// Shards and models store fingerprints, so a change here would part new shards from old models.
TEST(TokenizerFingerprint, KeepsItsValue) {
  EXPECT_EQ(patched_tokenizer(kWordPieceJson).fingerprint(), 15851519359226997731U);
  EXPECT_EQ(patched_tokenizer(kBpeJson).fingerprint(), 12832011103235780885U);
}

TEST(TokenizerSettings, FollowTokenizerConfig) {
  const Tokenizer cased = patched_tokenizer(
      kWordPieceJson, "{}", R"({"do_lower_case": false, "model_max_length": 512, "eos_token": {"content": "<e>"}})");
  EXPECT_EQ(token_ids(cased, "A a<e>"), TokenIds({0, 6, 10}));
  EXPECT_EQ(cased.model_max_length(), 512);
  EXPECT_EQ(cased.end_of_text(), 10);
  const Tokenizer spaced = patched_tokenizer(
      kBpeJson, "{}", R"({"add_prefix_space": true, "model_max_length": 1000000000000000019884624838656})");
  EXPECT_EQ(token_ids(spaced, "ab"), TokenIds({6}));
  EXPECT_EQ(spaced.model_max_length(), std::nullopt);
}

TEST(TokenizerSettings, AreRefusedByName) {
  for (const auto& [patch, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"model": {"type": "Unigram"}})", R"(tokenizer.json: model is "Unigram", which convoy does not)"},
           {R"({"model": {"byte_fallback": true}})", "model.byte_fallback is true"},
           {R"({"model": {"dropout": 0.1}})", "model.dropout is 0.1"},
           {R"({"model": {"end_of_word_suffix": "</w>"}})", "model.end_of_word_suffix"},
           {R"({"model": {"novel": 1}})", "model.novel is 1"},
           {R"({"novel": []})", "novel is set"},
           {R"({"version": "2.0"})", "version"},
           {R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]}})", "normalizers[0].type is"},
           {R"({"pre_tokenizer": {"type": "Metaspace"}})", "Metaspace"},
           {R"({"pre_tokenizer": null})", "BPE over characters"},
           {R"({"post_processor": {"type": "Novel"}})", "post_processor.type"},
           {R"({"added_tokens": [{"id": 9, "content": "x", "novel": true}]})", "added_tokens[0].novel"},
       }) {
    const TokenizerFiles files = patched_files(kBpeJson, patch);
    EXPECT_TRUE(fails_with(message, [&] { Tokenizer{files}; }));
  }
  for (const char* pattern : {R"(\\w+)", R"(\\p{Han})", "[a&&b]", "a{1,2}+", "(?m:a)", "a*", "(a"}) {
    EXPECT_TRUE(fails_with("pre_tokenizer.pattern", [&] { patched_tokenizer(kWordPieceJson, split_patch(pattern)); }));
  }
  EXPECT_TRUE(fails_with("tokenizer_config.json: split_special_tokens",
                         [] { patched_tokenizer(kBpeJson, "{}", R"({"split_special_tokens": true})"); }));
}

TEST(TokenizerSettings, NameTheirDamage) {
  for (const auto& [patch, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"model": null})", "model is missing"},
           {R"({"model": {"vocab": []}})", "model.vocab should map tokens to ids"},
           {R"({"model": {"vocab": {"a": -1}}})", R"(should give "a" a whole number)"},
           {R"({"model": {"vocab": {"a": 16777216}}})", "below 16,777,216"},
           {R"({"model": {"merges": ["a b", "a"]}})", "two tokens in merge 2"},
           {R"({"model": {"merges": ["b b"]}})", R"(needs "bb" in merge 1)"},
           {R"({"model": {"unk_token": "?"}})", "model.unk_token is not in the vocabulary"},
           {R"({"pre_tokenizer": {"add_prefix_space": "no"}})", "add_prefix_space should be true or false"},
           {R"({"added_tokens": [{"id": 20, "content": "x"}]})", "its place in the vocabulary is 9"},
       }) {
    const TokenizerFiles files = patched_files(kBpeJson, patch);
    EXPECT_TRUE(fails_with(message, [&] { Tokenizer{files}; }));
  }
  EXPECT_TRUE(fails_with("tokenizer_config.json: its JSON is invalid", [] { patched_tokenizer(kBpeJson, "{}", "{"); }));
  for (size_t size = 0; size < kBpeJson.size(); ++size) {
    const TokenizerFiles files{{{"tokenizer.json", std::string(kBpeJson.substr(0, size))}}};
    EXPECT_TRUE(fails_with("tokenizer.json: its JSON is invalid at byte", [&] { Tokenizer{files}; }));
  }
}

TEST(TokenizerFiles, AreReadFromAFolderOrAFile) {
  const TempFolder folder;
  put_file(folder / "tokenizer.json", "\xef\xbb\xbf" + std::string(kBpeJson));
  put_file(folder / "tokenizer_config.json", "{}");
  const TokenizerFiles expected{{{"tokenizer.json", std::string(kBpeJson)}, {"tokenizer_config.json", "{}"}}};
  EXPECT_EQ(read_tokenizer_files(folder.path()), expected);
  EXPECT_EQ(read_tokenizer_files(folder / "tokenizer.json"), expected);
  EXPECT_EQ(read_tokenizer_files(put_file(folder / "mine.json", kBpeJson)).files.size(), 1);
  EXPECT_TRUE(fails_with("give its folder", [&] { read_tokenizer_files(folder / "tokenizer_config.json"); }));
}

TEST(TokenizerFiles, SayHowToMakeAMissingOne) {
  const TempFolder folder;
  const auto read = [&] { read_tokenizer_files(folder.path()); };
  EXPECT_TRUE(fails_with("holds no tokenizer.json", read));
  put_file(folder / "vocab.txt", "a\n");
  EXPECT_TRUE(fails_with("transformers.BertTokenizer.from_pretrained", read));
  put_file(folder / "config.json", "{}");
  EXPECT_TRUE(fails_with("transformers.AutoTokenizer", [&] { read_tokenizer_files(folder / "vocab.txt"); }));
  put_file(folder / "tokenizer.json", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(fails_with("LFS", read));
}

}  // namespace
}  // namespace convoy
