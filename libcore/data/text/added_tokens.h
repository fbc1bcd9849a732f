#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "data/text/regex.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Finds added tokens in a text: the leftmost first, and the longest of those that start there. It is thread-safe.
class AddedTokenFinder {
 public:
  /// Each token's `content` must be as it appears in the texts to search.
  explicit AddedTokenFinder(std::vector<AddedToken> tokens);

  const std::vector<AddedToken>& tokens() const { return tokens_; }

  /// Appends the ids of the added tokens in `text` to `ids`, and gives the texts around them to `on_text`, in order.
  void split(std::string_view text, std::vector<uint32_t>& ids, FunctionRef<void(std::string_view)> on_text) const;

 private:
  /// The longest token that `text` starts with, or null.
  const AddedToken* longest_prefix(std::string_view text) const;

  /// Whether `range` has no word character next to it.
  bool is_single_word(std::string_view text, TextRange range) const;

  std::vector<AddedToken> tokens_;  ///< sorted by content
  std::array<bool, 256> is_first_byte_{};
  std::optional<Regex> word_character_;
};

}  // namespace convoy
