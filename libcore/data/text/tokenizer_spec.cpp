#include "data/text/tokenizer_spec.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/text.h"
#include "data/text/added_token_list.h"
#include "data/text/byte_level_bpe.h"
#include "data/text/stage_reading.h"

namespace convoy {
namespace {

using JsonElement = simdjson::dom::element;

/// tokenizer.json, parsed. simdjson holds the two large tables, which it reads many times faster.
struct TokenizerJson {
  explicit TokenizerJson(const std::string& text) {
    simdjson::dom::object root;
    if (const simdjson::error_code error = parser.parse(text).get(root)) {
      parse_tokenizer_file(text, "tokenizer.json");  // its error names the byte at fault
      throw tokenizer_file_error(fmt::format("tokenizer.json: {}", simdjson::error_message(error)));
    }
    settings = parse_tokenizer_file(without_tables(root, true), "tokenizer.json");
  }

  /// The text of `object`, with 0 in place of the model's `vocab` and `merges`, which it keeps.
  std::string without_tables(simdjson::dom::object object, bool is_root) {
    std::string text;
    for (const auto [key, value] : object) {
      text += fmt::format("{}{}:", text.empty() ? "" : ",", ParsedJson(key).dump());
      if (is_root && key == "model" && value.is_object()) {
        text += without_tables(value.get_object().value_unsafe(), false);
      } else if (!is_root && is_one_of(key, "vocab", "merges")) {
        (key == "vocab" ? vocab : merges) = value;
        text += '0';
      } else {
        text += simdjson::minify(value);
      }
    }
    return fmt::format("{{{}}}", text);
  }

  simdjson::dom::parser parser;
  std::optional<JsonElement> vocab;
  std::optional<JsonElement> merges;
  ParsedJson settings;
};

Vocabulary read_vocab_table(const std::optional<JsonElement>& table, const Setting& place) {
  simdjson::dom::object tokens;
  if (!table || table->get(tokens) != simdjson::SUCCESS || tokens.size() == 0) {
    throw place.damaged("should map tokens to ids");
  }
  // simdjson stops counting there.
  if (tokens.size() >= kMaxVocabularySize - 1) throw place.damaged("has more tokens than convoy can number");
  Vocabulary vocabulary(tokens.size());
  for (const auto [token, value] : tokens) {
    uint64_t id = 0;
    if (value.get(id) != simdjson::SUCCESS || id >= kMaxVocabularySize) {
      throw place.damaged(
          fmt::format("should give {} a whole number below {}", in_quotes(token), count_text(kMaxVocabularySize)));
    }
    vocabulary.add(token, id);
  }
  return vocabulary;
}

/// The two tokens of "a b" or ["a", "b"].
std::optional<std::array<std::string_view, 2>> tokens_of_merge(JsonElement merge) {
  std::array<std::string_view, 2> tokens;
  if (simdjson::dom::array pair; merge.get(pair) == simdjson::SUCCESS) {
    const bool is_valid = pair.size() == 2 && pair.at(0).get(tokens[0]) == simdjson::SUCCESS &&
                          pair.at(1).get(tokens[1]) == simdjson::SUCCESS;
    return is_valid ? std::optional(tokens) : std::nullopt;
  }
  std::string_view line;
  if (merge.get(line) != simdjson::SUCCESS || std::ranges::count(line, ' ') != 1) return std::nullopt;
  return std::array{line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)};
}

std::vector<BpeMerge> read_merge_table(const std::optional<JsonElement>& table, const Vocabulary& vocabulary,
                                       const Setting& place) {
  simdjson::dom::array list;
  if (!table || table->get(list) != simdjson::SUCCESS) throw place.damaged("should be a list");
  std::vector<BpeMerge> merges;
  std::string joined;
  for (const JsonElement merge : list) {
    // The first line of a merges.txt is sometimes copied in.
    if (std::string_view line; merge.get(line) == simdjson::SUCCESS && line.starts_with("#version")) continue;
    const auto tokens = tokens_of_merge(merge);
    if (!tokens) throw place.damaged(fmt::format("should have two tokens in merge {}", merges.size() + 1));
    const auto id_of = [&](std::string_view token) {
      if (const std::optional<uint32_t> id = vocabulary.find(token)) return *id;
      throw place.damaged(
          fmt::format("needs {} in merge {}, but the vocabulary lacks it", in_quotes(token), merges.size() + 1));
    };
    const auto [left, right] = *tokens;
    merges.push_back({id_of(left), id_of(right), id_of(joined.assign(left).append(right))});
  }
  return merges;
}

void read_bpe_settings(const Setting& model, SubwordSpec& spec) {
  model.allow_only({"type", "vocab", "merges", "dropout", "unk_token", "continuing_subword_prefix",
                    "end_of_word_suffix", "fuse_unk", "byte_fallback", "ignore_merges"});
  if (model["byte_fallback"].flag_or(false)) {
    throw model["byte_fallback"].unimplemented("WordPiece or byte-level BPE, rather than SentencePiece");
  }
  if (!model["dropout"].is_null() && model["dropout"].number() != 0) throw model["dropout"].unimplemented();
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model[key].text_or("").empty()) throw model[key].unimplemented();
  }
  spec.kind = SubwordSpec::Kind::Bpe;
  spec.fuse_unknown = model["fuse_unk"].flag_or(false);
  spec.ignore_merges = model["ignore_merges"].flag_or(false);
}

SubwordSpec read_subword_model(const TokenizerJson& json, const Setting& model) {
  if (model.is_null()) throw model.damaged("is missing");
  // Older files do not name the type.
  const std::string type = model["type"].text_or(model.has("merges")                     ? "BPE"
                                                 : model.has("max_input_chars_per_word") ? "WordPiece"
                                                 : model.has("unk_id")                   ? "Unigram"
                                                                                         : "WordLevel");
  SubwordSpec spec;
  if (type == "BPE") {
    read_bpe_settings(model, spec);
  } else if (type == "WordPiece") {
    model.allow_only({"type", "vocab", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"});
    spec.continuing_prefix = model["continuing_subword_prefix"].text();
    spec.max_word_characters = model["max_input_chars_per_word"].count();
  } else {
    throw Error(fmt::format("{} is {}, which convoy does not implement", model.place(), in_quotes(type)),
                "use a tokenizer with WordPiece or byte-level BPE");
  }
  spec.vocabulary = read_vocab_table(json.vocab, model["vocab"]);
  if (type == "BPE") spec.merges = read_merge_table(json.merges, spec.vocabulary, model["merges"]);
  if (const Setting unknown = model["unk_token"]; type == "WordPiece" || !unknown.is_null()) {
    spec.unknown = spec.vocabulary.find(unknown.text());
    if (!spec.unknown && (type == "WordPiece" || !has_every_byte(spec.vocabulary)))
      throw unknown.damaged("is not in the vocabulary");
  }
  return spec;
}

}  // namespace

TokenizerSpec read_tokenizer_spec(const TokenizerFiles& files) {
  const auto text = files.files.find("tokenizer.json");
  if (text == files.files.end()) throw tokenizer_file_error("the tokenizer has no tokenizer.json");
  const TokenizerJson json(text->second);
  const Setting root(json.settings, "tokenizer.json");
  TokenizerSpec spec;
  spec.subwords = read_subword_model(json, root["model"]);
  // The file's `padding` and `truncation` are those of the last call before it was saved. Like transformers, convoy
  // keeps only the side to truncate. The `decoder` turns ids into text.
  root.allow_only({"version", "truncation", "padding", "added_tokens", "normalizer", "pre_tokenizer", "post_processor",
                   "decoder", "model"});
  if (root["version"].text_or("1.0") != "1.0") throw root["version"].unimplemented("version 1.0");
  spec.truncates_left = root["truncation"]["direction"].text_or("Right") == "Left";

  const TokenizerConfig config(files);
  read_normalizer(root["normalizer"], config, spec);
  read_pre_tokenizer(root["pre_tokenizer"], config, spec);
  read_post_processor(root["post_processor"], spec);
  AddedTokenList added(spec);
  for (const Setting& token : root["added_tokens"].items()) {
    added.add(read_added_token(token, false), token["id"].token_id(), token);
  }
  config.complete(spec);
  return spec;
}

}  // namespace convoy
