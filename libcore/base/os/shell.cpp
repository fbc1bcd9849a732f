#include "base/os/shell.h"

#include <fmt/format.h>

#include <algorithm>

namespace convoy {
namespace {

bool is_printable_ascii(char letter) { return letter >= ' ' && letter <= '~'; }

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

std::string with_escapes(std::string_view text) {
  std::string word = "$'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') word += '\\';
    if (is_printable_ascii(letter)) {
      word += letter;
    } else {
      word += letter == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return word + '\'';
}

}  // namespace

bool is_plain_word(std::string_view text) { return is_made_of(text, "_./+-"); }

std::string shell_word(std::string_view text) {
  if (is_made_of(text, "_./+-:,=@%")) return std::string(text);
  const bool fits_in_quotes = std::ranges::all_of(text, is_printable_ascii) && text.find('\'') == std::string::npos;
  return fits_in_quotes ? fmt::format("'{}'", text) : with_escapes(text);
}

std::string shell_line(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += fmt::format("{}{}", line.empty() ? "" : " ", shell_word(word));
  return line;
}

}  // namespace convoy
