#include "data/text/characters.h"

#include <utf8proc.h>

namespace convoy {

void append_character(int32_t point, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const utf8proc_ssize_t size = utf8proc_encode_char(point, bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

CharacterClass non_ascii_class(int32_t point) {
  constexpr int32_t kNextLine = 0x85;
  const utf8proc_category_t category = utf8proc_category(point);
  const auto within = [&](int first, int last) { return category >= first && category <= last; };
  if (within(UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) return CharacterClass::Letter;
  if (within(UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO)) return CharacterClass::Number;
  if (within(UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) return CharacterClass::Punctuation;
  if (within(UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || point == kNextLine) return CharacterClass::Space;
  return CharacterClass::Other;
}

size_t skip_white_space(std::string_view text, size_t start) {
  while (start < text.size()) {
    const Character next = character_at(text, start);
    if (!is_white_space(next.point)) break;
    start += next.size;
  }
  return start;
}

std::string_view strip_trailing_white_space(std::string_view text) {
  while (!text.empty()) {
    const Character last = character_before(text, text.size());
    if (!is_white_space(last.point)) break;
    text.remove_suffix(last.size);
  }
  return text;
}

}  // namespace convoy
