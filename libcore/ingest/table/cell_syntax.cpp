#include "ingest/table/cell_syntax.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/encoding.h"
#include "base/text.h"
#include "ingest/table/short_number.h"

namespace convoy {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kNoBreakSpace = "\u00a0";

bool is_cell_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string_view without_wide_spaces(std::string_view text) {
  while (take_prefix(text, kNoBreakSpace) || take_suffix(text, kNoBreakSpace)) text = trim(text);
  return trim(text);
}

size_t leading_digits(std::string_view text) { return std::ranges::find_if_not(text, is_cell_digit) - text.begin(); }

double plain_cell_number(std::string_view text, char decimal) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  // FLT_MAX as programs print it is a little above the real one, to which it rounds.
  return result.ec == std::errc() && result.ptr == end && std::abs(value) <= 3.4028235e38 ? value : kNotANumber;
}

/// `text` without the marks between its thousands. Those that do not part groups of three are left in.
std::string without_grouping(std::string_view text, char decimal) {
  const std::array<std::string_view, 6> marks{decimal == '.' ? "," : ".", " ", "'", kNoBreakSpace, "\u202f", "\u2019"};
  const size_t first = leading_digits(text);
  if (first == 0 || first > 3 || text[0] == '0') return std::string(text);
  std::string plain(text.substr(0, first));
  text.remove_prefix(first);
  for (const std::string_view mark : marks) {
    while (text.starts_with(mark) && leading_digits(text.substr(mark.size())) == 3) {
      plain += text.substr(mark.size(), 3);
      text.remove_prefix(mark.size() + 3);
    }
    if (plain.size() > first) break;
  }
  return plain.append(text);
}

/// A number as a spreadsheet shows it: +5, 1,234.5, $12 or 7%.
double formatted_cell_number(std::string_view cell, char decimal) {
  constexpr size_t kLongest = 64;
  if (cell.size() > kLongest || std::ranges::none_of(cell, is_cell_digit)) return kNotANumber;
  const bool is_ascii = std::ranges::all_of(cell, [](char letter) { return (letter & 0x80) == 0; });
  const std::string converted = is_ascii ? std::string() : to_utf8(cell);
  std::string_view text = is_ascii ? cell : without_wide_spaces(converted);
  const auto take_minus = [&] { return take_prefix(text, "-") || take_prefix(text, "\u2212"); };
  bool negative = take_minus();
  if (!negative) take_prefix(text, "+");
  const bool percent = take_suffix(text, "%");
  for (const std::string_view currency : {"$", "\u20ac", "\u00a3", "\u00a5"}) {
    if (take_prefix(text, currency) && !negative) negative = take_minus();
    take_suffix(text, currency);
  }
  text = without_wide_spaces(text);
  if (text.empty() || (!is_cell_digit(text[0]) && text[0] != decimal)) return kNotANumber;
  return plain_cell_number(without_grouping(text, decimal), decimal) / (percent ? 100 : 1) * (negative ? -1 : 1);
}

/// Not "None" or "Na", which are often real categories.
bool is_usual_missing_word(std::string_view cell) {
  constexpr size_t kLongest = 4;
  static constexpr std::array<std::string_view, 15> kWords{"",    "NA",   "NaN", "?",    "nan",  "NAN",  "-nan", "N/A",
                                                           "n/a", "#N/A", "#NA", "<NA>", "null", "NULL", "\\N"};
  return cell.size() <= kLongest && std::ranges::find(kWords, cell) != kWords.end();
}

}  // namespace

CellSyntax::CellSyntax(char decimal, const std::vector<std::string>& missing) : decimal_(decimal) {
  for (const std::string& list : missing) {
    for (const std::string_view item : split(list, ',')) {
      const std::string word(trim(item));
      if (const double value = plain_cell_number(word, '.'); !std::isnan(value)) missing_numbers_.push_back(value);
      missing_words_.push_back(word);
    }
  }
}

double CellSyntax::spelled_number(std::string_view cell) const {
  const double value = plain_cell_number(cell, decimal_);
  return std::isnan(value) ? formatted_cell_number(cell, decimal_) : value;
}

double CellSyntax::number(std::string_view cell) const {
  const std::optional<double> short_number = parse_short_number(cell, decimal_);
  const double value = short_number ? *short_number : spelled_number(cell);
  if (missing_words_.empty()) return value;
  const bool is_listed = std::ranges::count(missing_numbers_, value) + std::ranges::count(missing_words_, cell) > 0;
  return is_listed ? kNotANumber : value;
}

bool CellSyntax::is_missing(std::string_view cell) const {
  if (is_usual_missing_word(cell)) return true;
  if (missing_words_.empty()) return false;
  return std::ranges::count(missing_words_, cell) > 0 ||
         (!is_utf8(cell) && std::ranges::count(missing_words_, to_utf8(cell)) > 0) ||
         (!missing_numbers_.empty() && std::ranges::count(missing_numbers_, spelled_number(cell)) > 0);
}

bool CellSyntax::needs_other_decimal(std::string_view cell) const {
  return is_word(cell) && CellSyntax(decimal_ == '.' ? ',' : '.').is_number(cell);
}

std::string CellSyntax::name(std::string_view cell) const {
  std::string_view digits = cell;
  const bool is_signed = take_prefix(digits, "+") || take_prefix(digits, "-");
  const double value = plain_cell_number(digits, decimal_) * (cell.starts_with('-') ? -1 : 1);
  // 007 and 12E3 are codes, and a double would round a long whole number.
  const bool is_code = digits.size() > 1 && digits[0] == '0' && is_cell_digit(digits[1]);
  if (!std::isnan(value) && !is_code && !digits.starts_with('-')) {
    const bool is_whole = leading_digits(digits) == digits.size();
    if (is_whole && is_signed) return fmt::format("{}{}", value < 0 ? "-" : "", digits);
    if (digits.find_first_of(".,+-") != std::string_view::npos) return fmt::format("{}", value + 0.0);
  }
  const std::string text = to_utf8(cell);
  const std::string_view bare = without_wide_spaces(text);
  return bare.empty() ? text : std::string(bare);
}

}  // namespace convoy
