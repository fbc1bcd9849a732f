#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// A program and its arguments.
using Words = std::vector<std::string>;

inline void append_words(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

/// Whether a shell and every scheduler take `text` literally, without quotes.
bool is_plain_word(std::string_view text);

/// Quotes `text` so that bash reads it back exactly. The result is one line of ASCII, because Grid Engine takes any
/// line that starts with "#$" for a directive, even between quotes.
std::string shell_word(std::string_view text);

std::string shell_line(const Words& words);

}  // namespace convoy
