#include "data/text/added_tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "data/text/characters.h"

namespace convoy {

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::erase_if(tokens_, [](const AddedToken& token) { return token.content.empty(); });
  std::ranges::stable_sort(tokens_, {}, &AddedToken::content);
  for (const AddedToken& token : tokens_) is_first_byte_[static_cast<uint8_t>(token.content[0])] = true;
  if (std::ranges::any_of(tokens_, &AddedToken::single_word)) {
    word_character_.emplace(fmt::format("[{}]", kWordCharacters));
  }
}

const AddedToken* AddedTokenFinder::longest_prefix(std::string_view text) const {
  const AddedToken* longest = nullptr;
  // The candidates all start with the first `size` bytes of the text, so one that ends there sorts first.
  std::span<const AddedToken> candidates = tokens_;
  for (size_t size = 0; !candidates.empty(); ++size) {
    if (candidates.front().content.size() == size) longest = &candidates.front();
    if (size == text.size()) break;
    const auto next_byte = [&](const AddedToken& token) {
      return size < token.content.size() ? int{static_cast<uint8_t>(token.content[size])} : -1;
    };
    const int byte = static_cast<uint8_t>(text[size]);
    candidates = {std::ranges::lower_bound(candidates, byte, {}, next_byte),
                  std::ranges::upper_bound(candidates, byte, {}, next_byte)};
  }
  return longest;
}

bool AddedTokenFinder::is_single_word(std::string_view text, TextRange range) const {
  const auto is_word_character = [&](size_t index) {
    return word_character_ && word_character_->find(text.substr(index, character_at(text, index).size), 0);
  };
  return (range.start == 0 || !is_word_character(range.start - character_before(text, range.start).size)) &&
         (range.end == text.size() || !is_word_character(range.end));
}

void AddedTokenFinder::split(std::string_view text, std::vector<uint32_t>& ids,
                             FunctionRef<void(std::string_view)> on_text) const {
  size_t done = 0;
  for (size_t index = tokens_.empty() ? text.size() : 0; index < text.size();) {
    const AddedToken* token =
        is_first_byte_[static_cast<uint8_t>(text[index])] ? longest_prefix(text.substr(index)) : nullptr;
    if (token == nullptr) {
      ++index;
      continue;
    }
    const TextRange match{index, index + token->content.size()};
    index = match.end;
    if (token->single_word && !is_single_word(text, match)) continue;

    if (done < match.start) {
      const std::string_view before = text.substr(done, match.start - done);
      on_text(token->lstrip ? strip_trailing_white_space(before) : before);
    }
    ids.push_back(token->id);
    done = token->rstrip ? skip_white_space(text, std::max(done, match.end)) : match.end;
  }
  on_text(text.substr(done));
}

}  // namespace convoy
