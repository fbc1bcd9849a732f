#include "data/text/tokenizer_config.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/text.h"
#include "data/text/added_token_list.h"

namespace convoy {
namespace {

/// In the order in which transformers numbers those that the vocabulary lacks.
constexpr std::array<std::string_view, 7> kNamedTokenKeys{"bos_token", "eos_token", "unk_token", "sep_token",
                                                          "pad_token", "cls_token", "mask_token"};

std::shared_ptr<const ParsedJson> parse_optional_file(const TokenizerFiles& files, const std::string& name) {
  const auto file = files.files.find(name);
  return std::make_shared<const ParsedJson>(file == files.files.end() ? ParsedJson()
                                                                      : parse_tokenizer_file(file->second, name));
}

}  // namespace

/// A `tokenizer_class`, whose defaults hold where tokenizer_config.json is silent.
struct TokenizerConfig::KnownClass {
  std::string_view name;
  std::array<std::string_view, kNamedTokenKeys.size()> named_tokens;
};

TokenizerConfig::TokenizerConfig(const TokenizerFiles& files)
    : config_json_(parse_optional_file(files, "tokenizer_config.json")),
      map_json_(parse_optional_file(files, "special_tokens_map.json")),
      config_(*config_json_, "tokenizer_config.json"),
      map_(*map_json_, "special_tokens_map.json") {
  static constexpr std::array<KnownClass, 5> kClasses{{
      {"BertTokenizer", {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}},
      {"DistilBertTokenizer", {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}},
      {"RobertaTokenizer", {"<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"}},
      {"GPT2Tokenizer", {"<|endoftext|>", "<|endoftext|>", "<|endoftext|>"}},
      {"Qwen2Tokenizer", {"", "<|endoftext|>", "<|endoftext|>", "", "<|endoftext|>"}},
  }};
  std::string name = config_["tokenizer_class"].text_or("");
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  const auto* const known = std::ranges::find(kClasses, name, &KnownClass::name);
  if (known != kClasses.end()) class_ = known;
  // transformers takes a LlamaTokenizer as it is if it is byte-level, and convoy reads no other.
  takes_file_as_is_ = is_one_of(name, "PreTrainedTokenizer", "TokenizersBackend", "LlamaTokenizer");

  // Each of these brings steps that only Python code has.
  for (const char* key : {"auto_map", "word_tokenizer_type"}) {
    if (!config_[key].is_null()) throw config_[key].unimplemented();
  }
  for (const char* key : {"split_special_tokens", "fix_mistral_regex"}) {
    if (config_[key].flag_or(false)) throw config_[key].unimplemented();
  }
}

BertOptions TokenizerConfig::override_bert_options(BertOptions options) const {
  if (takes_file_as_is_) return options;
  if (class_ != nullptr) options = {};
  options.lowercase = config_["do_lower_case"].flag_or(options.lowercase);
  options.handle_chinese_chars = config_["tokenize_chinese_chars"].flag_or(options.handle_chinese_chars);
  if (config_.has("strip_accents")) {
    const Setting strip = config_["strip_accents"];
    options.strip_accents = strip.is_null() ? std::nullopt : std::optional(strip.flag());
  }
  return options;
}

bool TokenizerConfig::override_add_prefix_space(bool add_prefix_space) const {
  if (takes_file_as_is_) return add_prefix_space;
  return config_["add_prefix_space"].flag_or(class_ == nullptr && add_prefix_space);
}

Setting TokenizerConfig::special_token_setting(const std::string& key) const {
  return map_.has(key) && !config_.has("added_tokens_decoder") ? map_[key] : config_[key];
}

std::optional<AddedToken> TokenizerConfig::named_token(const std::string& key) const {
  const Setting setting = special_token_setting(key);
  if (!setting.is_null()) return read_added_token(setting, true);
  if (class_ == nullptr || config_.has(key)) return std::nullopt;
  const std::string_view content =
      class_->named_tokens.at(std::ranges::find(kNamedTokenKeys, key) - kNamedTokenKeys.begin());
  return content.empty() ? std::nullopt : std::optional(AddedToken{.content = std::string(content)});
}

std::vector<AddedToken> TokenizerConfig::special_tokens() const {
  std::vector<AddedToken> tokens;
  for (const std::string_view key : kNamedTokenKeys) {
    if (std::optional<AddedToken> token = named_token(std::string(key))) tokens.push_back(std::move(*token));
  }
  // A model may have names of its own, such as "image_token".
  for (const std::string& key : config_.keys()) {
    if (key.ends_with("_token") && config_[key].is_text() && std::ranges::count(kNamedTokenKeys, key) == 0) {
      tokens.push_back(read_added_token(config_[key], true));
    }
  }
  for (const char* key : {"extra_special_tokens", "additional_special_tokens"}) {
    const Setting extra = special_token_setting(key);
    if (extra.is_object()) {
      for (const std::string& name : extra.keys()) tokens.push_back(read_added_token(extra[name], true));
    } else {
      for (const Setting& item : extra.items()) tokens.push_back(read_added_token(item, true));
    }
  }
  return tokens;
}

void TokenizerConfig::complete(TokenizerSpec& spec) const {
  AddedTokenList added(spec);
  const Setting decoder = config_["added_tokens_decoder"];
  std::map<int64_t, std::string> keys_by_id;
  for (const std::string& key : decoder.keys()) {
    const int64_t id = parse_integer(key).value_or(-1);
    if (id < 0 || id >= kMaxVocabularySize) throw decoder[key].damaged("should be named by a token's id");
    keys_by_id[id] = key;
  }
  for (const auto& [id, key] : keys_by_id) added.add(read_added_token(decoder[key], false), id, decoder[key]);
  for (const AddedToken& token : special_tokens()) {
    if (!added.find(token.content)) added.add(token, std::nullopt, config_);
  }

  if (const std::optional<AddedToken> token = named_token("eos_token")) {
    spec.end_of_text = added.find(token->content);
  } else if (class_ == nullptr) {
    // Older folders, such as GPT-2's, leave the class to config.json.
    for (const char* content : {"<|endoftext|>", "<|end_of_text|>", "</s>"}) {
      if (!spec.end_of_text) spec.end_of_text = added.find(content);
    }
  }

  const Setting length = config_[config_.has("model_max_length") ? "model_max_length" : "max_len"];
  // transformers writes 1e30 for a model without a limit.
  if (!length.is_null() && length.number() >= 1 && length.number() <= INT32_MAX) {
    spec.model_max_length = static_cast<int64_t>(length.number());
  }
  if (const Setting side = config_["truncation_side"]; !side.is_null()) {
    if (!is_one_of(side.text(), "left", "right")) throw side.damaged(R"(should be "left" or "right")");
    spec.truncates_left = side.text() == "left";
  }
}

}  // namespace convoy
