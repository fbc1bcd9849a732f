#include "ingest/table/cell_syntax.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <span>

#include "base/text.h"
#include "base/unicode.h"
#include "ingest/table/short_number.h"

namespace convoy {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr std::array<std::string_view, 10> kCurrencySigns{"US$",    "R$",     "$",      "\u20ac", "\u00a3",
                                                          "\u00a5", "\uffe5", "\u20b9", "\u20a9", "\u20bd"};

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

bool take_any_prefix(std::string_view& text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return take_prefix(text, prefix); });
}

bool take_any_suffix(std::string_view& text, std::span<const std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return take_suffix(text, suffix); });
}

/// Cells come without ASCII padding, so only one with another character at an end needs the slow call.
std::string_view without_wide_spaces(std::string_view cell) {
  return !cell.empty() && ((cell.front() | cell.back()) & 0x80) != 0 ? trim_unicode(cell) : cell;
}

size_t leading_digits(std::string_view text) { return std::ranges::find_if_not(text, is_digit) - text.begin(); }

double plain_cell_number(std::string_view text, char decimal) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  // FLT_MAX as programs print it is a little above the real one, to which it rounds.
  return result.ec == std::errc() && result.ptr == end && std::abs(value) <= 3.4028235e38 ? value : kNotANumber;
}

/// `text` without its thousands separators. A mark that does not separate groups of three digits stays.
std::string without_grouping(std::string_view text, char decimal) {
  const std::array<std::string_view, 7> marks{
      decimal == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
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

/// A number as spreadsheets, accounts and Fortran write it: +5, 1,234.5, $12, 7%, (12.50), 25.2-, '-3 or 1.5D+03.
double formatted_cell_number(std::string_view text, char decimal) {
  constexpr size_t kLongest = 64;
  static constexpr std::array<std::string_view, 3> kMinuses{"-", "\u2212", "\u2013"};
  if (text.size() > kLongest) return kNotANumber;
  // Chinese and Japanese keyboards type full-width digits.
  const std::string narrow = text.find("\xef\xbc") == std::string_view::npos ? std::string() : fold_case(text);
  if (!narrow.empty()) text = narrow;
  if (std::ranges::none_of(text, is_digit)) return kNotANumber;
  int minuses = 0;
  const auto take_decoration = [&] {
    text = trim(without_wide_spaces(text));
    const bool is_bracketed = text.starts_with('(') && text.ends_with(')');
    if (is_bracketed) text = text.substr(1, text.size() - 2);
    if (is_bracketed || take_any_prefix(text, kMinuses) || take_any_suffix(text, kMinuses)) return ++minuses > 0;
    return take_any_prefix(text, kCurrencySigns) || take_any_suffix(text, kCurrencySigns);
  };

  // A leading ' or ="..." keeps a spreadsheet from taking the cell for a formula, or from dropping its zeros.
  if (!take_prefix(text, "'") && text.ends_with('"') && take_prefix(text, "=\"")) text.remove_suffix(1);
  take_prefix(text, "+");
  while (take_decoration()) continue;
  const bool percent = take_suffix(text, "%");
  while (take_decoration()) continue;
  if (minuses > 1 || text.empty() || (!is_digit(text[0]) && text[0] != decimal)) return kNotANumber;
  std::string plain = without_grouping(text, decimal);
  if (const size_t at = plain.find_first_of("Dd"); at < plain.size() && plain.find(decimal) < at) plain[at] = 'e';
  return plain_cell_number(plain, decimal) / (percent ? 100 : 1) * (minuses > 0 ? -1 : 1);
}

double spelled_cell_number(std::string_view cell, char decimal) {
  const double value = plain_cell_number(cell, decimal);
  return std::isnan(value) ? formatted_cell_number(cell, decimal) : value;
}

/// Normalises a unit, so that "1 year" and "2 years", or "1st" and "4th", have the same one.
std::string_view singular_unit(std::string_view unit) {
  if (unit == "st" || unit == "nd" || unit == "rd") return "th";
  return unit.size() > 3 && unit.ends_with('s') && unit.find('/') == std::string_view::npos
             ? unit.substr(0, unit.size() - 1)
             : unit;
}

/// "None" and "Na" do not count, since they are often real categories.
bool is_usual_missing_word(std::string_view cell) {
  constexpr size_t kLongest = 7;
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"NA",   "NaN",  "?",   "nan", "NAN",     "-nan",    "N/A",   "n/a",    "#N/A",  "#NA",   "<NA>",
       "null", "NULL", "\\N", "NaT", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"});
  if (cell.empty() || cell.size() > kLongest) return cell.empty();
  // Most cells are ruled out by their first character.
  const char first = cell[0];
  const bool may_be =
      first == 'N' || first == 'n' || first == '#' || first == '?' || first == '-' || first == '<' || first == '\\';
  return may_be && std::ranges::find(kWords, cell) != kWords.end();
}

}  // namespace

CellSyntax::CellSyntax(std::shared_ptr<DecimalMark> decimal, const std::vector<std::string>& missing)
    : decimal_(std::move(decimal)) {
  for (const std::string& list : missing) {
    for (const std::string_view item : split(list, ',')) {
      const std::string word(trim(item));
      if (const double value = plain_cell_number(word, '.'); !std::isnan(value)) missing_numbers_.push_back(value);
      missing_words_.push_back(word);
    }
  }
}

char CellSyntax::decimal_for(std::string_view cell) const {
  if (const char known = decimal(); known != 0) [[likely]]
    return known;
  if (std::ranges::none_of(cell, [](char letter) { return letter == '.' || letter == ','; })) return '.';
  if (!std::isnan(spelled_cell_number(cell, '.'))) return decimal_->settle('.');
  return std::isnan(spelled_cell_number(cell, ',')) ? '.' : decimal_->settle(',');
}

bool CellSyntax::is_listed(double value) const {
  // A format may store -999.9 as a float32.
  const auto is_it = [&](double listed) {
    return value == listed || (listed != std::floor(listed) && value == static_cast<float>(listed));
  };
  return std::ranges::any_of(missing_numbers_, is_it);
}

double CellSyntax::number(std::string_view cell) const {
  const char mark = decimal_for(cell);
  const std::optional<double> short_number = parse_short_number(cell, mark);
  const double value = short_number ? *short_number : spelled_cell_number(cell, mark);
  if (missing_words_.empty()) return value;
  return is_listed(value) || std::ranges::count(missing_words_, cell) > 0 ? kNotANumber : value;
}

std::optional<Quantity> CellSyntax::quantity(std::string_view cell) const {
  constexpr size_t kLongestUnit = 16;
  // The unit starts at the first letter or sign that leaves a number before it, so that 1e3 m2 is 1000.
  for (size_t size = 1; size <= kLongestUnit && size < cell.size(); ++size) {
    const std::string_view unit = cell.substr(cell.size() - size);
    const std::string_view before = trim_unicode(cell.substr(0, cell.size() - size));
    const bool starts_word = std::isalpha(static_cast<unsigned char>(unit[0])) != 0 || (unit[0] & 0xc0) == 0xc0;
    if (!starts_word || before.empty() || !is_digit(before.back()) || trim_unicode(unit) != unit) continue;
    if (const double value = number(before); !std::isnan(value)) return Quantity{value, singular_unit(unit)};
  }
  return std::nullopt;
}

bool CellSyntax::is_missing(std::string_view cell) const {
  cell = without_wide_spaces(cell);
  if (is_usual_missing_word(cell)) return true;
  if (missing_words_.empty()) return false;
  return std::ranges::count(missing_words_, cell) > 0 ||
         (!missing_numbers_.empty() && is_listed(spelled_cell_number(cell, decimal_for(cell))));
}

bool CellSyntax::is_missing_number(std::string_view cell) const {
  constexpr size_t kLongest = 16;
  static constexpr auto kWords =
      std::to_array<std::string_view>({"none", "null", "nil", "na", "n/a", "n.a.", "nan", "missing", "-", "--", "---",
                                       "\u2013", "\u2014", ".", "..", "..."});
  return is_missing(cell) || (cell.size() <= kLongest && std::ranges::count(kWords, fold_case(cell)) > 0);
}

bool CellSyntax::needs_other_decimal(std::string_view cell) const {
  return is_word(cell) && CellSyntax(decimal() == ',' ? '.' : ',').is_number(cell);
}

std::string CellSyntax::name(std::string_view cell) const {
  cell = without_wide_spaces(cell);
  std::string_view digits = cell;
  const bool is_signed = take_prefix(digits, "+") || take_prefix(digits, "-");
  const double value = plain_cell_number(digits, decimal_for(digits)) * (cell.starts_with('-') ? -1 : 1);
  // 007 and 12E3 are codes, and a double would round a long whole number.
  const bool is_code = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  if (!std::isnan(value) && !is_code && !digits.starts_with('-')) {
    const bool is_whole = leading_digits(digits) == digits.size();
    if (is_whole && is_signed) return fmt::format("{}{}", value < 0 ? "-" : "", digits);
    if (digits.find_first_of(".,+-") != std::string_view::npos) return fmt::format("{}", value + 0.0);
  }
  return normalize_name(cell);
}

bool is_word_for_total(std::string_view cell) {
  static constexpr std::array<std::string_view, 14> kWords{
      "total",        "totals",      "grand total", "sum",   "summe", "gesamt",
      "totale",       "totaal",      "suma",        "summa", "razem", "\u0438\u0442\u043e\u0433\u043e",
      "\u5408\u8ba1", "\u5408\u8a08"};
  constexpr size_t kLongest = 16;
  if (cell.size() > kLongest) return false;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return std::ranges::count(kWords, fold_case(cell)) > 0;
}

unsigned currency_of(std::string_view cell) {
  for (size_t i = 0; i < kCurrencySigns.size(); ++i) {
    if (cell.find(kCurrencySigns[i]) != std::string_view::npos) return 1U << i;
  }
  return 0;
}

bool is_infinite_word(std::string_view word) {
  take_prefix(word, "+");
  double value = 0;
  const char* end = word.data() + word.size();
  const bool is_whole = !word.empty() && fast_float::from_chars(word.data(), end, value).ptr == end;
  // 12E345 is more likely a code than a number.
  const bool is_code = is_whole && is_digit(word.back()) && word.find_first_of(".+") == std::string_view::npos;
  return (is_whole && !is_code && std::isinf(static_cast<float>(value))) || word == "\u221e" || word == "-\u221e";
}

}  // namespace convoy
