#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace convoy {

/// The characters that `\w` matches in the fixed patterns of `tokenizers`, to be put between square brackets.
constexpr std::string_view kWordCharacters = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d})";

/// Translates a pattern of tokenizer.json, which is in Oniguruma's syntax, to PCRE2's. Throws Error for a construct
/// that the two libraries may read differently.
std::string translate_pattern(std::string_view pattern);

/// The PCRE2 pattern that matches just `text`.
std::string literal_pattern(std::string_view text);

struct TextRange {
  size_t start;
  size_t end;
};

/// A compiled PCRE2 pattern. It is thread-safe and cheap to copy.
class Regex {
 public:
  /// Throws Error if `pattern` is invalid or can match an empty text.
  explicit Regex(const std::string& pattern);

  /// The first match that starts at or after `from`. `text` must be valid UTF-8. Throws Error if the pattern
  /// backtracks without end.
  std::optional<TextRange> find(std::string_view text, size_t from) const;

 private:
  std::shared_ptr<void> code_;
  bool is_jit_compiled_ = false;
};

}  // namespace convoy
