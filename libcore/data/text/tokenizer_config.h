#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/json.h"
#include "data/text/setting.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// The settings of a BertNormalizer.
struct BertOptions {
  bool handle_chinese_chars = true;
  std::optional<bool> strip_accents;  ///< follows `lowercase` if it is not set
  bool lowercase = true;
};

/// What tokenizer_config.json and special_tokens_map.json change in a tokenizer, as transformers 5 reads them. Like
/// transformers, it leaves `add_bos_token` and `add_eos_token` to tokenizer.json's post-processor.
class TokenizerConfig {
 public:
  explicit TokenizerConfig(const TokenizerFiles& files);

  BertOptions override_bert_options(BertOptions options) const;
  bool override_add_prefix_space(bool add_prefix_space) const;

  /// Adds the tokens that only these files name, and sets the lengths and the end-of-text token.
  void complete(TokenizerSpec& spec) const;

 private:
  struct KnownClass;

  /// The value of a key such as "eos_token", from the file that transformers prefers.
  Setting special_token_setting(const std::string& key) const;
  std::optional<AddedToken> named_token(const std::string& key) const;
  std::vector<AddedToken> special_tokens() const;

  std::shared_ptr<const ParsedJson> config_json_;
  std::shared_ptr<const ParsedJson> map_json_;
  Setting config_;
  Setting map_;
  const KnownClass* class_ = nullptr;  ///< null if `tokenizer_class` is absent or has no defaults here
  bool takes_file_as_is_ = false;
};

}  // namespace convoy
