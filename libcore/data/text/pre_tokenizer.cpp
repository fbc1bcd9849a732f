#include "data/text/pre_tokenizer.h"

#include <string>

#include "data/text/characters.h"

namespace convoy {
namespace {

std::optional<TextRange> find_character(std::string_view text, size_t from, CharacterClass wanted) {
  while (from < text.size()) {
    const Character character = character_at(text, from);
    if (character_class(character.point) == wanted) return TextRange{from, from + character.size};
    from += character.size;
  }
  return std::nullopt;
}

CharacterClass class_matched_by(SplitStep::Kind kind) {
  if (kind == SplitStep::Kind::Spaces) return CharacterClass::Space;
  return kind == SplitStep::Kind::Digits ? CharacterClass::Number : CharacterClass::Punctuation;
}

/// Whether two neighbouring spans, each a match or the text between matches, belong to one piece.
bool joins_spans(SplitBehavior behavior, bool previous_is_match, bool is_match) {
  if (behavior == SplitBehavior::MergedWithPrevious) return is_match && !previous_is_match;
  if (behavior == SplitBehavior::MergedWithNext) return previous_is_match && !is_match;
  return behavior == SplitBehavior::Contiguous && previous_is_match == is_match;
}

template <typename Find, typename Sink>
void split_at_matches(std::string_view text, const SplitStep& step, const Find& find, const Sink& sink) {
  TextRange piece{0, 0};
  bool previous_is_match = false;
  const auto finish_piece = [&] {
    const bool is_removed = step.behavior == SplitBehavior::Removed && previous_is_match;
    if (piece.end > piece.start && !is_removed) sink(text.substr(piece.start, piece.end - piece.start));
    piece.start = piece.end;
  };
  const auto add_span = [&](size_t end, bool is_match) {
    if (end == piece.end) return;
    if (!joins_spans(step.behavior, previous_is_match, is_match)) finish_piece();
    piece.end = end;
    previous_is_match = is_match;
  };
  while (const std::optional<TextRange> match = find(piece.end)) {
    add_span(match->start, step.invert);
    add_span(match->end, !step.invert);
  }
  add_span(text.size(), step.invert);
  finish_piece();
}

/// The length of the first match in `text` of GPT-2's pattern, which is several times slower in PCRE2:
///     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
size_t gpt2_word_size(std::string_view text) {
  if (text[0] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.starts_with(ending)) return ending.size();
    }
  }
  const auto class_of = [](const Character& character) {
    const CharacterClass found = character_class(character.point);
    return found == CharacterClass::Punctuation ? CharacterClass::Other : found;
  };
  size_t end = text[0] == ' ' && text.size() > 1 ? 1 : 0;
  const CharacterClass run = class_of(character_at(text, end));
  size_t last_start = end;
  while (end < text.size()) {
    const Character character = character_at(text, end);
    // A run of white space leaves its last character to the word that follows.
    if (class_of(character) != run) return run == CharacterClass::Space && last_start > 0 ? last_start : end;
    last_start = end;
    end += character.size;
  }
  return end;
}

void split_for_bytes(const ByteLevelStep& step, std::string_view text, PreTokenizer::WordSink sink) {
  std::string prefixed;
  if (step.add_prefix_space && text[0] != ' ') text = prefixed.append(" ").append(text);
  while (!text.empty()) {
    const size_t size = step.use_regex ? gpt2_word_size(text) : text.size();
    sink(text.substr(0, size));
    text.remove_prefix(size);
  }
}

}  // namespace

PreTokenizer::PreTokenizer(const TokenizerSpec& spec) : byte_level_(spec.byte_level) {
  for (const SplitStep& step : spec.splits) {
    steps_.push_back({step});
    if (step.kind == SplitStep::Kind::Pattern) steps_.back().regex.emplace(step.pattern);
  }
}

void PreTokenizer::split_from(size_t step_index, std::string_view text, WordSink sink) const {
  if (text.empty()) return;
  if (step_index == steps_.size()) return byte_level_ ? split_for_bytes(*byte_level_, text, sink) : sink(text);

  const Step& step = steps_[step_index];
  const CharacterClass wanted = class_matched_by(step.spec.kind);
  split_at_matches(
      text, step.spec,
      [&](size_t from) { return step.regex ? step.regex->find(text, from) : find_character(text, from, wanted); },
      [&](std::string_view piece) { split_from(step_index + 1, piece, sink); });
}

}  // namespace convoy
