#pragma once

#include <map>
#include <optional>
#include <string>

#include "data/text/setting.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Reads an added token in any of the files' forms. A bare string is a special token. It leaves `id` at 0.
AddedToken read_added_token(const Setting& setting, bool is_special);

/// Gives added tokens their ids as `tokenizers` does: the vocabulary's id if there is one, and otherwise the next.
class AddedTokenList {
 public:
  explicit AddedTokenList(TokenizerSpec& spec);

  std::optional<uint32_t> find(const std::string& content) const;

  /// Adds `token`, or replaces the one with the same content. Throws Error if `stated_id` is not the id that it gets.
  void add(AddedToken token, std::optional<uint32_t> stated_id, const Setting& place);

 private:
  TokenizerSpec* spec_;
  std::map<std::string, size_t> indices_;
  uint32_t next_id_;
};

}  // namespace convoy
