#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace convoy {
namespace {

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// The length of the valid UTF-8 sequence that starts `text`, or 0.
size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  if (text.size() < length || !std::all_of(text.begin() + 1, text.begin() + length, is_continuation)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
  const bool out_of_range = (lead == 0xed && second > 0x9f) || (lead == 0xf4 && second > 0x8f);
  return overlong || out_of_range ? 0 : length;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replace = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

size_t display_width(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

double clock_seconds(const std::vector<std::string_view>& fields) {
  double seconds = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const int64_t field = parse_integer(fields[i]).value_or(-1);
    if (field < 0 || (i > 0 && field >= 60)) return 0;
    seconds = 60 * seconds + static_cast<double>(field);
  }
  return seconds;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_number(std::string_view text) {
  const std::optional<double> number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    const bool control =
        lead < 0x20 || lead == 0x7f || (length == 2 && lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0);
    const bool escape = length == 0 || control;
    safe += escape ? fmt::format("\\x{:02x}", lead) : std::string(text.substr(0, length));
    text.remove_prefix(escape ? 1 : length);
  }
  return safe;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 80;
  if (text.size() <= kLongest) return fmt::format("\"{}\"", printable(text));
  size_t end = kLongest;
  while (end > kLongest - 3 && is_continuation(text[end])) --end;
  return fmt::format("\"{}...\"", printable(text.substr(0, end)));
}

std::string list_text(const std::vector<std::string>& items) {
  constexpr size_t kShown = 20;
  if (items.size() <= kShown) return printable(fmt::format("{}", fmt::join(items, ", ")));
  return printable(fmt::format("{}, ..., {} ({} in all)", fmt::join(items.begin(), items.begin() + kShown / 2, ", "),
                               items.back(), items.size()));
}

std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& choices) {
  std::optional<std::string> closest;
  size_t least = std::min<size_t>(3, 1 + (word.size() + 1) / 3);
  for (const std::string& choice : choices) {
    size_t distance = edit_distance(word, choice);
    if (distance == 2 && std::ranges::is_permutation(word, choice)) distance = 0;  // two letters changed places
    if (distance < least) {
      least = distance;
      closest = choice;
    }
  }
  for (const std::string& choice : choices) {
    if (!closest && word.size() > 3 && choice.starts_with(word)) closest = choice;
  }
  return closest;
}

std::string count_text(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

std::string count_text(int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("tch") ? "es" : "s";
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : plural);
}

std::string bytes_text(int64_t bytes) {
  if (bytes < 1000) return count_text(bytes, "byte");
  double amount = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; amount >= 999.95; amount /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}B", amount, prefixes.front());
}

std::string rate_text(double samples_per_second) {
  if (samples_per_second < 10) return fmt::format("{:.2f} samples/s", samples_per_second);
  return count_text(std::llround(samples_per_second)) + " samples/s";
}

std::string seconds_text(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  const int64_t whole = std::llround(std::min(seconds, 1e12));
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(printable(row[i])));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - display_width(cell), ' ');
      line += (alignment[std::min(i, alignment.size() - 1)] == 'r' ? padding + cell : cell + padding) + "  ";
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

double parse_duration(const std::string& text, const std::string& option) {
  const std::vector<std::string_view> fields = split(text, ':');
  double seconds = fields.size() == 3 ? clock_seconds(fields) : 0;
  for (const auto& [unit, length] : {std::pair('s', 1), std::pair('m', 60), std::pair('h', 3600)}) {
    if (text.ends_with(unit)) seconds = length * parse_number(text.substr(0, text.size() - 1)).value_or(0);
  }
  if (seconds > 0 && std::isfinite(seconds)) return seconds;
  throw usage_error(fmt::format("{} {} is not a duration", option, in_quotes(text)),
                    "write it as 90s, 10m, 2h or HH:MM:SS");
}

}  // namespace convoy
