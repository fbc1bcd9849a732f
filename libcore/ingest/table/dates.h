#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/format/schema.h"

namespace convoy {

/// Which of the first two numbers of a date such as 03/04/2024 is the day.
enum class DateOrder : uint8_t { Unknown, DayFirst, MonthFirst };

/// How the dates of one column are written, beyond the usual spellings.
struct DateSpelling {
  std::vector<std::string> formats;      ///< for strptime; they are tried first
  DateOrder order = DateOrder::Unknown;  ///< for ambiguous dates; Unknown reads them as MonthFirst
  std::optional<bool> has_zones;         ///< whether the times of --like had a time zone

  /// Adds a format from --date-format or Column::spelling. A usual day-first or month-first format only sets `order`.
  /// Throws a usage Error for a format with a week number.
  void add(std::string format);
};

struct ParsedDate {
  double seconds = 0;                    ///< since 1970-01-01 00:00, in UTC if the text has a zone; or since midnight
  TimeKind kind = TimeKind::Date;        ///< a time of midnight counts as Date
  DateOrder shown = DateOrder::Unknown;  ///< the only order in which the text can be read, as in 25/12/2024
  bool is_ambiguous = false;             ///< the other order would give another date
  bool has_zone = false;
  bool has_offset = false;  ///< its zone is not UTC
  bool has_short_year = false;
  int format = -1;  ///< the index in DateSpelling::formats of the format that fitted, or -1
};

/// Parses the dates and times of one column with strptime. Of the usual formats, the last one that fitted is tried
/// first.
class DateParser {
 public:
  /// `spelling` must outlive the parser.
  explicit DateParser(const DateSpelling& spelling) : spelling_(&spelling) {}

  std::optional<ParsedDate> parse(std::string_view text);

 private:
  const DateSpelling* spelling_;
  size_t last_fit_ = 0;
  std::string text_;
};

/// A format that only records the order of day and month, such as "%d/%m/%Y".
const char* format_of_order(DateOrder order);

/// Whether `number` spells a date from 1900 to 2099, as 20240131 does.
bool is_compact_date(double number);

}  // namespace convoy
