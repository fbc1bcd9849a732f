#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "ingest/table/table_plan.h"
#include "ingest/table/word_kinds.h"

namespace convoy {

/// Bad rows past this many are only counted, which bounds the memory of their messages.
constexpr size_t kMostExplainedRows = 1000;

/// Consecutive data rows, converted to numbers.
struct RowBlock {
  int64_t rows = 0;               ///< including the bad rows
  std::vector<int32_t> bad_rows;  ///< their indices, rising
  std::vector<double> values;     ///< for each good row and field: a number, a date, the index of a word, or NaN
  /// For each good row, any of these, each after a uint32 size: its TokenRow, its weight as a double, its labels, its
  /// id, its group.
  Bytes texts;
};

/// Statistics of one field's values. Dates count as numbers.
struct FieldTally {
  int64_t numbers = 0;
  int64_t words = 0;
  MinMax range;
  double sum = 0;
  double last = 0;
  unsigned currencies = 0;  ///< the bits from currency_of()
  bool is_whole = true;
  bool rises = true;             ///< each number is above the one before; valid if `is_whole`
  bool is_compact_dates = true;  ///< each number is a date such as 20240131; valid if `is_whole`

  bool needs_doubles() const { return numbers > 0 && needs_float64(range.least, range.most); }

  void add(double number) {
    if (is_whole) add_while_whole(number);
    ++numbers;
    range.add(number);
    sum += number;
    last = number;
  }

  /// Adds the tally of the rows that follow this one's.
  void merge(const FieldTally& later);
  void add_while_whole(double number);
};

/// What the dates of one field showed.
struct DateTally {
  struct Example {
    int64_t line = 0;
    std::string text;   ///< empty if there is no example
    std::string place;  ///< the file and line, which TableSurvey fills in
  };

  uint32_t field = 0;
  Example day_first;
  Example month_first;
  Example ambiguous;
  bool has_times = false;
  bool has_zones = false;
  bool has_short_years = false;
  int format = -1;  ///< ParsedDate::format of the first date that fitted a given format
};

/// A chunk of a table, and what parse_chunk() makes of it. Lines count from 0 at its start.
struct TableChunk {
  struct Word {
    uint32_t field;
    uint32_t count;
    int64_t line;  ///< where the word first appears
    std::string text;
  };

  struct Problem {
    int64_t line;
    Error error;
    bool is_fatal;  ///< a fatal problem is the chunk's last
  };

  std::unique_ptr<RowBatch> batch;
  RowBlock block;  ///< its words are indices into `words`
  int64_t lines = 0;
  int64_t last_good_line = 0;
  std::vector<FieldTally> tallies;
  std::vector<DateTally> dates;
  std::vector<Word> words;
  std::vector<Problem> problems;
};

/// Parses `chunk.batch` into `chunk`, and skips the `ignored` fields. Different chunks may be parsed concurrently.
void parse_chunk(TableChunk& chunk, const CellSyntax& syntax, const TablePlan& plan, const TableBinding& binding,
                 const std::vector<bool>& ignored);

}  // namespace convoy
