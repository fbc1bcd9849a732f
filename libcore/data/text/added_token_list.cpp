#include "data/text/added_token_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace convoy {

AddedToken read_added_token(const Setting& setting, bool is_special) {
  if (setting.is_text()) return {.content = setting.text()};
  setting.allow_only({"__type", "id", "content", "single_word", "lstrip", "rstrip", "normalized", "special"});
  return {.content = setting["content"].text(),
          .single_word = setting["single_word"].flag_or(false),
          .lstrip = setting["lstrip"].flag_or(false),
          .rstrip = setting["rstrip"].flag_or(false),
          .normalized = setting["normalized"].flag_or(!setting["special"].flag_or(is_special))};
}

AddedTokenList::AddedTokenList(TokenizerSpec& spec) : spec_(&spec), next_id_(spec.subwords.vocabulary.size()) {
  for (size_t index = 0; index < spec.added_tokens.size(); ++index) {
    indices_[spec.added_tokens[index].content] = index;
    next_id_ = std::max(next_id_, spec.added_tokens[index].id + 1);
  }
}

std::optional<uint32_t> AddedTokenList::find(const std::string& content) const {
  const auto found = indices_.find(content);
  return found == indices_.end() ? std::nullopt : std::optional(spec_->added_tokens[found->second].id);
}

void AddedTokenList::add(AddedToken token, std::optional<uint32_t> stated_id, const Setting& place) {
  if (token.content.empty()) return;
  token.id = find(token.content).value_or(spec_->subwords.vocabulary.find(token.content).value_or(next_id_));
  if (stated_id && token.id != *stated_id) {
    throw place.damaged(fmt::format("gives {} the id {}, but its place in the vocabulary is {}",
                                    in_quotes(token.content), *stated_id, token.id));
  }
  if (token.id >= kMaxVocabularySize) throw place.damaged("has more tokens than convoy can number");
  next_id_ = std::max(next_id_, token.id + 1);
  const auto [entry, is_new] = indices_.try_emplace(token.content, spec_->added_tokens.size());
  if (is_new) spec_->added_tokens.emplace_back();
  spec_->added_tokens[entry->second] = std::move(token);
}

}  // namespace convoy
