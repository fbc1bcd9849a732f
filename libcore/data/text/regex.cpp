#include "data/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

template <typename T>
using Pcre2Pointer = std::unique_ptr<T, void (*)(T*)>;

/// The memory in which one thread matches.
struct MatchSpace {
  static constexpr size_t kFirstStackBytes = size_t{32} << 10;
  static constexpr size_t kMaxStackBytes = size_t{16} << 20;

  MatchSpace() {
    if (!data || !context) throw std::bad_alloc();
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
  }

  Pcre2Pointer<pcre2_match_data> data{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  Pcre2Pointer<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  Pcre2Pointer<pcre2_jit_stack> stack{pcre2_jit_stack_create(kFirstStackBytes, kMaxStackBytes, nullptr),
                                      pcre2_jit_stack_free};
};

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

bool is_ascii_punctuation(char byte) {
  return (byte & 0x80) == 0 && kAsciiClasses[byte] == CharacterClass::Punctuation;
}

/// The length of the escape at the start of `rest` if it means the same to both libraries, and otherwise 0.
size_t shared_escape_size(std::string_view rest) {
  if (rest.size() < 2) return 0;
  if (is_ascii_punctuation(rest[1]) || std::string_view("dDfnrt ").find(rest[1]) != std::string_view::npos) return 2;
  const size_t close = rest.find('}');
  if (close == std::string_view::npos) return 0;
  // Of the properties, only general categories such as \p{Lu}: the libraries disagree on scripts.
  const bool is_category = (rest.starts_with("\\p{") || rest.starts_with("\\P{")) && close <= 5;
  return is_category || rest.starts_with("\\x{") ? close + 1 : 0;
}

/// Whether `rest`, which is not an escape, starts with something that the libraries read differently.
bool starts_with_dialect(std::string_view rest, bool in_class) {
  if (in_class) return rest.starts_with('[') || rest.starts_with("&&");
  if (rest.starts_with("(?")) {
    constexpr std::array kGroups{"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    return std::ranges::none_of(kGroups, [&](const char* group) { return rest.starts_with(group); });
  }
  constexpr std::array kDialect{"(*", "[:", "[]", "[^]", "{,", "}+", "}?"};
  return std::ranges::any_of(kDialect, [&](const char* start) { return rest.starts_with(start); });
}

}  // namespace

std::string translate_pattern(std::string_view pattern) {
  std::string translated;
  bool in_class = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    if (rest.starts_with("\\s") || rest.starts_with("\\S")) {
      // PCRE2's own \s also takes U+180E, which is no longer white space.
      translated += rest[1] == 's' ? "\\p{White_Space}" : "\\P{White_Space}";
      rest.remove_prefix(2);
      continue;
    }
    const size_t size = rest[0] == '\\' ? shared_escape_size(rest) : starts_with_dialect(rest, in_class) ? 0 : 1;
    if (size == 0) throw Error(fmt::format("convoy does not implement the pattern's syntax at {}", in_quotes(rest)));
    if (rest[0] == '[' || rest[0] == ']') in_class = rest[0] == '[';
    translated += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  return translated;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (is_ascii_punctuation(byte)) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

Regex::Regex(const std::string& pattern) {
  const Pcre2Pointer<pcre2_compile_context> context(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  if (!context) throw std::bad_alloc();
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &error_offset, context.get());
  if (code == nullptr) throw Error(fmt::format("the pattern is invalid: {}", pcre2_message(error)));
  code_.reset(code, pcre2_code_free);

  uint32_t matches_empty = 0;
  pcre2_pattern_info(code, PCRE2_INFO_MATCHEMPTY, &matches_empty);
  if (matches_empty != 0) throw Error("convoy does not implement patterns that can match an empty text");
  // Some systems forbid JIT. PCRE2 then interprets the pattern.
  is_jit_compiled_ = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0;
}

std::optional<TextRange> Regex::find(std::string_view text, size_t from) const {
  if (from >= text.size()) return std::nullopt;
  thread_local const MatchSpace space;
  // A sound pattern may go back over a long run of spaces a few times, so the limit grows with the text.
  constexpr size_t kBaseSteps = 1'000'000;
  pcre2_set_match_limit(space.context.get(), std::min<size_t>(kBaseSteps + 16 * text.size(), UINT32_MAX));
  const auto match = is_jit_compiled_ ? pcre2_jit_match : pcre2_match;
  const int result = match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                           text.size(), from, PCRE2_NO_UTF_CHECK, space.data.get(), space.context.get());
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) {
    throw Error(fmt::format("a pattern in tokenizer.json fails on the text {}: {}", in_quotes(text.substr(from)),
                            pcre2_message(result)),
                "simplify the pattern, or leave out this text");
  }
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(space.data.get());
  return TextRange{offsets[0], offsets[1]};
}

}  // namespace convoy
