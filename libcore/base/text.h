#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The pieces between separators; an empty text has one empty piece.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Parses the whole of `text` as a number, or returns nullopt. parse_number() accepts only finite values.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// `text` with control characters and invalid UTF-8 escaped, so that it is safe on a terminal.
std::string printable(std::string_view text);
bool is_utf8(std::string_view text);

/// Quotes a user's text for a message: printable(), cut short if long, and in double quotes.
std::string in_quotes(std::string_view text);

/// Joins items as "a, b, c", with the middle of a long list left out.
std::string list_text(const std::vector<std::string>& items);

/// The choice that `word` is probably a typo or the start of, if any.
std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& choices);

std::string count_text(int64_t count);                         ///< "60,000"
std::string count_text(int64_t count, std::string_view noun);  ///< "1 shard", "2 classes"
std::string bytes_text(int64_t bytes);                         ///< "47.0 MB"
std::string rate_text(double samples_per_second);              ///< "5,210 samples/s"
std::string seconds_text(double seconds);                      ///< "4.2s", "3m07s", "2h05m"

/// Rows as aligned columns. `alignment` has an 'l' or an 'r' for each column; its last letter serves the rest.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

/// Parses "90s", "10m", "2h" or "HH:MM:SS" to seconds. Throws a usage Error that names `option`.
double parse_duration(const std::string& text, const std::string& option);

}  // namespace convoy
