#include "ingest/table/word_kinds.h"

#include <algorithm>
#include <cctype>

namespace convoy {
namespace {

/// As many as there are names of months.
constexpr size_t kMostLetterPatterns = 12;

bool is_word_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_word_letter(char byte) { return std::isalpha(static_cast<unsigned char>(byte)) != 0 || (byte & 0x80) != 0; }

bool has_fraction(std::string_view word) {
  for (size_t i = 1; i + 1 < word.size(); ++i) {
    if ((word[i] == '.' || word[i] == ',') && is_word_digit(word[i - 1]) && is_word_digit(word[i + 1])) return true;
  }
  return false;
}

/// Not "7590-VH", "#4711" or "room 12".
bool is_measurement(std::string_view word) {
  const auto is_in_code = [](char byte) {
    return is_word_digit(byte) || is_word_letter(byte) || byte == '-' || byte == '_' || byte == '#';
  };
  if (std::ranges::none_of(word, is_word_digit) || std::ranges::all_of(word, is_in_code)) return false;
  return !is_word_letter(word[0]) || (word.find(' ') != std::string_view::npos && has_fraction(word));
}

}  // namespace

void WordKinds::add(std::string_view word, const std::string& word_place, const CellSyntax& syntax,
                    const DateSpelling& spelling) {
  static const DateSpelling kYearFirst{{"%y-%m-%d", "%y/%m/%d", "%y.%m.%d"}};
  if (syntax.is_missing_number(word)) return;
  if (words++ == 0) place = word_place;
  if (syntax.is_number(word)) {
    ++numbers;
    return;
  }
  infinities += is_infinite_word(word) ? 1 : 0;
  other_decimals += syntax.needs_other_decimal(word) ? 1 : 0;
  if (const std::optional<ParsedDate> date = DateParser(spelling).parse(word)) {
    ++(date->kind == TimeKind::Time ? times : dates);
    date_range.add(date->seconds);
  }
  if (word.size() >= 8 && is_word_digit(word[0]) && is_word_digit(word[1]) && word[2] == word[5]) {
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

  const bool has_short_unit = quantity && std::ranges::none_of(quantity->unit, is_word_digit);
  if ((has_short_unit || is_measurement(word)) && measurements++ == 0) {
    measurement = word;
    place = word_place;
  }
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
