#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/bytes.h"

namespace convoy {
namespace {

const utf8proc_uint8_t* code_units(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_unicode_space(utf8proc_int32_t point) { return utf8proc_category(point) == UTF8PROC_CATEGORY_ZS; }

/// Whether `character` is one code point that shows nothing.
bool is_blank_character(std::string_view character) {
  utf8proc_int32_t point = 0;
  if (utf8proc_iterate(code_units(character), std::ssize(character), &point) != std::ssize(character)) return false;
  return (point >= '\t' && point <= '\r') || is_unicode_space(point) ||
         utf8proc_category(point) == UTF8PROC_CATEGORY_CF;
}

bool is_trailing_byte(char byte) { return (byte & 0xc0) == 0x80; }

bool is_ascii_text(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

std::string compose(std::string_view text, int options) {
  const auto plain_space = [](utf8proc_int32_t point, void*) { return is_unicode_space(point) ? ' ' : point; };
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map_custom(
      code_units(text), std::ssize(text), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options), plain_space, nullptr);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, &std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), size);
}

}  // namespace

size_t valid_utf8_size(std::string_view bytes) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  size_t size = 0;
  while (size < bytes.size()) {
    if (bytes.size() - size >= 8 && (load<uint64_t>(bytes_of(bytes).data() + size) & kHighBits) == 0) {
      size += 8;
      continue;
    }
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(code_units(bytes) + size, std::ssize(bytes.substr(size)), &point);
    if (length <= 0) break;
    size += length;
  }
  return size;
}

std::string_view trim_unicode(std::string_view text) {
  while (!text.empty()) {
    const size_t size = std::find_if_not(text.begin() + 1, text.end(), is_trailing_byte) - text.begin();
    if (!is_blank_character(text.substr(0, size))) break;
    text.remove_prefix(size);
  }
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && is_trailing_byte(text[start])) --start;
    if (!is_blank_character(text.substr(start))) break;
    text = text.substr(0, start);
  }
  return text;
}

std::string normalize_name(std::string_view name) {
  name = trim_unicode(name);
  return is_ascii_text(name) ? std::string(name) : compose(name, 0);
}

std::string fold_case(std::string_view name) {
  return compose(trim_unicode(name), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
}

}  // namespace convoy
