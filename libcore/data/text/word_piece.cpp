#include "data/text/word_piece.h"

#include <algorithm>

#include "base/error.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

/// Appends the id of the longest token that is `prefix` and a start of `rest`. Returns the bytes taken from `rest`.
size_t take_longest_piece(const Vocabulary& vocabulary, std::string_view prefix, std::string_view rest,
                          std::string& buffer, std::vector<uint32_t>& ids) {
  const size_t longest = std::min(rest.size(), vocabulary.longest_token_bytes());
  const std::string_view candidate = buffer.assign(prefix).append(rest, 0, longest);
  for (size_t size = longest; size > 0; --size) {
    if (size < rest.size() && is_continuation_byte(rest[size])) continue;
    if (const std::optional<uint32_t> id = vocabulary.find(candidate.substr(0, prefix.size() + size))) {
      ids.push_back(*id);
      return size;
    }
  }
  return 0;
}

}  // namespace

void encode_word_pieces(const SubwordSpec& spec, std::string_view word, std::string& buffer,
                        std::vector<uint32_t>& ids) {
  const size_t first = ids.size();
  if (std::ssize(word) - std::ranges::count_if(word, is_continuation_byte) <= spec.max_word_characters) {
    std::string_view prefix;
    while (const size_t size = take_longest_piece(spec.vocabulary, prefix, word, buffer, ids)) {
      word.remove_prefix(size);
      if (word.empty()) return;
      prefix = spec.continuing_prefix;
    }
  }
  ensure(spec.unknown.has_value(), "WordPiece has an unknown token");
  ids.resize(first);
  ids.push_back(spec.unknown.value_or(0));
}

}  // namespace convoy
