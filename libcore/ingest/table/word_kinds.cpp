#include "ingest/table/word_kinds.h"

#include <algorithm>
#include <array>
#include <cctype>
#include "base/text.h"

namespace convoy {
namespace {

/// As many as there are names of months.
constexpr size_t kMostLetterPatterns = 12;

bool is_word_letter(char byte) { return std::isalpha(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0; }

bool has_fraction(std::string_view word) {
  for (size_t i = 1; i + 1 < word.size(); ++i) {
    if ((word[i] == '.' || word[i] == ',') && is_digit(word[i - 1]) && is_digit(word[i + 1])) return true;
  }
  return false;
}

/// Whether a word holds a number and is not a code such as "7590-VH", "#4711" or "room 12".
bool is_measurement(std::string_view word) {
  static constexpr auto kCurrencies = std::to_array<std::string_view>(
      {"USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF", "CAD", "AUD", "Rs", "Rp", "kr"});
  const auto is_in_code = [](char byte) {
    return is_digit(byte) || is_word_letter(byte) || byte == '-' || byte == '_' || byte == '#';
  };
  if (std::ranges::none_of(word, is_digit) || std::ranges::all_of(word, is_in_code)) return false;
  const std::string_view letters = word.substr(0, std::ranges::find_if_not(word, is_word_letter) - word.begin());
  return letters.empty() || has_fraction(word) || word.find('$') != std::string_view::npos ||
         std::ranges::count(kCurrencies, letters) > 0;
}

bool is_date_like(std::string_view word) {
  constexpr size_t kLongest = 64;
  static constexpr auto kMonths =
      std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July", "August",
                                       "September", "October", "November", "December"});
  if (word.size() > kLongest || std::ranges::none_of(word, is_digit)) return false;
  const size_t digits = std::ranges::find_if_not(word, is_digit) - word.begin();
  const bool starts_with_year = word.starts_with("19") || word.starts_with("20");
  if (starts_with_year && digits < word.size() && (digits == 4 || (digits == 8 && word[8] == 'T'))) return true;
  const std::string_view last = word.substr(word.rfind(' ') + 1);
  const bool ends_with_year =
      last.size() == 4 && (last.starts_with("19") || last.starts_with("20")) && std::ranges::all_of(last, is_digit);
  if (ends_with_year && digits > 0 && digits <= 2) return true;  // a month's name in another language
  for (size_t at = 0, end = 0; at < word.size(); at = end + 1) {
    end = std::find_if_not(word.begin() + at, word.end(), is_word_letter) - word.begin();
    const auto is_it = [&](std::string_view month) { return month.starts_with(word.substr(at, end - at)); };
    if (end - at >= 3 && std::ranges::any_of(kMonths, is_it)) return true;
  }
  return false;
}

}  // namespace

void WordKinds::add(std::string_view word, const std::string& word_place, const CellSyntax& syntax,
                    const DateSpelling& spelling) {
  static const DateSpelling kYearFirst{{"%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%y-%b-%d"}};
  if (syntax.is_missing_number(word)) return;
  const auto quote_this = [&] {
    example = word;
    place = word_place;
  };
  if (words++ == 0) quote_this();
  if (syntax.is_number(word)) {
    ++numbers;
    return;
  }
  infinities += is_infinite_word(word) ? 1 : 0;
  other_decimals += syntax.needs_other_decimal(word) ? 1 : 0;
  const std::optional<ParsedDate> usual = DateParser(spelling).parse(word);
  if (usual) {
    ++(usual->kind == TimeKind::Time ? times : dates);
    date_range.add(usual->seconds);
  }
  if (word.size() >= 8 && is_digit(word[0]) && is_digit(word[1]) && !is_digit(word[2])) {
    if (const std::optional<ParsedDate> date = DateParser(kYearFirst).parse(word); date && date->format >= 0) {
      ++year_first_dates;
      year_first_range.add(date->seconds);
    }
  }
  const std::optional<Quantity> quantity = syntax.quantity(word);
  if (quantity && unit.empty()) unit = quantity->unit;
  if (quantity && unit == quantity->unit) {
    ++quantities;
    has_fractions |= has_fraction(word);
  }

  const bool has_short_unit = quantity && std::ranges::none_of(quantity->unit, is_digit);
  const bool holds_numbers = has_short_unit || is_measurement(word);
  const bool may_be_date = (usual && usual->kind != TimeKind::Time) || (!quantity && is_date_like(word));
  if ((holds_numbers || may_be_date) && measurements + date_like == 0) quote_this();
  measurements += holds_numbers ? 1 : 0;
  date_like += may_be_date ? 1 : 0;
  std::string pattern;
  for (const char byte : word) {
    if (is_word_letter(byte) && !pattern.ends_with(byte)) pattern += byte;  // a row of 1e-3 has any number of e's
  }
  if (letters.size() <= kMostLetterPatterns) letters.insert(std::move(pattern));
}

bool WordKinds::are_mostly(int64_t count) const {
  constexpr int64_t kFewSlips = 5;
  const int64_t others = words - count;
  return count > 0 && (10 * others <= words || (others <= kFewSlips && count > 2 * kFewSlips));
}

bool WordKinds::are_measurements() const {
  return letters.size() <= kMostLetterPatterns && 2 * measurements > words - numbers;
}

}  // namespace convoy
