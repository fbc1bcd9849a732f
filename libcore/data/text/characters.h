#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// Code points, and the classes into which tokenizers sort them. All text here must be valid UTF-8.

namespace convoy {

enum class CharacterClass : uint8_t {
  Letter,       ///< Unicode's category L
  Number,       ///< category N
  Space,        ///< the property White_Space
  Punctuation,  ///< category P, and ASCII's symbols
  Other,
};

struct Character {
  int32_t point;
  uint32_t size;  ///< in bytes
};

constexpr bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }

inline Character character_at(std::string_view text, size_t index) {
  const auto lead = static_cast<uint8_t>(text[index]);
  if (lead < 0x80) return {lead, 1};
  const uint32_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  int32_t point = lead & (0x7f >> size);
  for (uint32_t i = 1; i < size; ++i) point = point << 6 | (text[index + i] & 0x3f);
  return {point, size};
}

/// The character that ends at `end`, which must not be 0.
inline Character character_before(std::string_view text, size_t end) {
  size_t start = end - 1;
  while (is_continuation_byte(text[start])) --start;
  return character_at(text, start);
}

void append_character(int32_t point, std::string& text);

inline constexpr std::array<CharacterClass, 128> kAsciiClasses = [] {
  using enum CharacterClass;
  std::array<CharacterClass, 128> classes{};
  for (int c = 0; c < 128; ++c) classes[c] = c > ' ' && c < 127 ? Punctuation : Other;
  for (int c = 'a'; c <= 'z'; ++c) classes[c] = classes[c - 'a' + 'A'] = Letter;
  for (int c = '0'; c <= '9'; ++c) classes[c] = Number;
  for (const char c : std::string_view(" \t\n\v\f\r")) classes[c] = Space;
  return classes;
}();

CharacterClass non_ascii_class(int32_t point);

inline CharacterClass character_class(int32_t point) {
  return point < 128 ? kAsciiClasses[point] : non_ascii_class(point);
}

inline bool is_white_space(int32_t point) { return character_class(point) == CharacterClass::Space; }

/// The end of the run of white space that begins at `start`.
size_t skip_white_space(std::string_view text, size_t start);

/// `text` without the white space at its end.
std::string_view strip_trailing_white_space(std::string_view text);

}  // namespace convoy
