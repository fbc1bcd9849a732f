#include "data/text/safe_cuts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

/// Whether `step` is the split of Llama 3 or of Qwen 2, which differ in the digits that they keep together.
bool is_llama_split(const SplitStep& step) {
  const auto has_digits = [&](std::string_view digits) {
    return step.pattern ==
           translate_pattern(fmt::format("{}|{}|{}", R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+)", digits,
                                         R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)"));
  };
  // The pattern leaves nothing between its matches, so removing that is the same as isolating them.
  const bool keeps_matches =
      step.behavior == SplitBehavior::Isolated || (step.behavior == SplitBehavior::Removed && step.invert);
  return keeps_matches && (has_digits(R"(\p{N}{1,3})") || has_digits(R"(\p{N})"));
}

/// The character that starts at `index`, or nothing if it is cut short or is not UTF-8.
std::string_view whole_character(std::string_view text, size_t index) {
  size_t size = 1;
  while (size < 4 && index + size < text.size() && is_continuation_byte(text[index + size])) ++size;
  return is_utf8(text.substr(index, size)) ? text.substr(index, size) : std::string_view();
}

}  // namespace

SafeCuts::SafeCuts(const TokenizerSpec& spec, const Normalizer& normalizer) : normalizer_(&normalizer) {
  if (!normalizer.is_local()) return;
  allow_for_splits(spec);
  Normalizer::Buffers buffers;
  if (normalizer.normalize("\n", buffers) != "\n") after_newline_ = false;
  for (const AddedToken& token : spec.added_tokens) {
    restrict_for_token(token, token.normalized ? normalizer.normalize(token.content, buffers) : token.content);
  }
}

void SafeCuts::allow_for_splits(const TokenizerSpec& spec) {
  // The first step that always splits at a cut decides, since later steps see the same pieces either way. Digits and
  // Punctuation may come before it, as they look no further than one character.
  for (const SplitStep& step : spec.splits) {
    if (step.kind == SplitStep::Kind::Spaces) {
      before_space_ = before_newline_ = true;
      return;
    }
    if (step.kind == SplitStep::Kind::Pattern) {
      before_space_ = after_newline_ = is_llama_split(step);
      return;
    }
  }
  if (spec.byte_level && spec.byte_level->use_regex) {
    before_space_ = true;
    before_newline_ = !spec.byte_level->add_prefix_space;
  }
}

void SafeCuts::restrict_for_token(const AddedToken& token, std::string_view content) {
  if (token.lstrip) after_newline_ = false;
  for (size_t index = 0; index < content.size();) {
    const Character character = character_at(content, index);
    index += character.size;
    if (is_white_space(character.point)) {
      after_newline_ = false;
      if (token.single_word) before_space_ = before_newline_ = false;
    } else if (index < content.size() ? is_white_space(character_at(content, index).point) : token.rstrip) {
      // A character outside ASCII may be composed of several in the text, so all of those count.
      if (character.size > 1) std::fill(may_take_space_.begin() + 128, may_take_space_.end(), true);
      may_take_space_[static_cast<uint8_t>(content[index - 1])] = true;
    }
  }
}

bool SafeCuts::ends_word(std::string_view text, Normalizer::Buffers& buffers) const {
  size_t start = text.size() - 1;
  while (start > 0 && text.size() - start < 4 && is_continuation_byte(text[start])) --start;
  const std::string_view last = whole_character(text, start);
  return std::ranges::all_of(std::array{last, normalizer_->normalize(last, buffers)}, [&](std::string_view form) {
    return !form.empty() && !is_white_space(character_before(form, form.size()).point) &&
           !may_take_space_[static_cast<uint8_t>(form.back())];
  });
}

bool SafeCuts::starts_with_letter(std::string_view text, Normalizer::Buffers& buffers) const {
  const std::string_view first = normalizer_->normalize(whole_character(text, 0), buffers);
  return !first.empty() && character_class(character_at(first, 0).point) == CharacterClass::Letter;
}

size_t SafeCuts::last_in(std::string_view text) const {
  if (text.empty() || (!before_space_ && !after_newline_)) return 0;
  Normalizer::Buffers buffers;
  for (size_t index = text.size() - 1; index > 0; --index) {
    const char next = text[index];
    const bool is_before_blank = next == ' ' ? before_space_ : before_newline_ && (next == '\n' || next == '\r');
    if (is_before_blank && ends_word(text.substr(0, index), buffers)) return index;
    if (after_newline_ && text[index - 1] == '\n' && starts_with_letter(text.substr(index), buffers)) return index;
  }
  return 0;
}

}  // namespace convoy
