#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "ingest/table/cell_syntax.h"
#include "ingest/table/dates.h"

namespace convoy {

/// The minimum and maximum of some values.
struct MinMax {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;

  void add(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  double span() const { return most - least; }
};

/// Classifies the first kMostWords distinct words of a column. Each count is of distinct words.
struct WordKinds {
  static constexpr int64_t kMostWords = 1000;

  int64_t words = 0;  ///< all but those such as "None", which mean missing among numbers
  int64_t numbers = 0;
  int64_t infinities = 0;
  int64_t other_decimals = 0;  ///< numbers, if the decimal mark were the other one
  int64_t dates = 0;
  int64_t times = 0;
  int64_t year_first_dates = 0;  ///< such as 24-01-31, which may be among `dates` too
  int64_t quantities = 0;        ///< numbers followed by `unit`
  std::string unit;
  bool has_fractions = false;  ///< among the quantities
  MinMax date_range;
  MinMax year_first_range;

  int64_t measurements = 0;       ///< words that hold numbers and are no codes, such as "3 kg" or "[0.5, 2]"
  int64_t date_like = 0;          ///< dates, and words that start with a year or have a month's name and a number
  std::string example;            ///< the first measurement or date-like word, or else the first word
  std::string place;              ///< the file and line of `example`
  std::set<std::string> letters;  ///< the first few distinct words, reduced to their letters

  /// `word` must be new to the column.
  void add(std::string_view word, const std::string& word_place, const CellSyntax& syntax,
           const DateSpelling& spelling);

  /// Whether `count` is so large a share of the words that the others look like typos.
  bool are_mostly(int64_t count) const;
  /// Whether the words differ mainly in the numbers that they hold, so that they are neither ids nor prose.
  bool are_measurements() const;
  bool look_like_dates() const { return 2 * date_like > words; }
};

}  // namespace convoy
