#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "ingest/table/table_plan.h"
#include "ingest/table/word_kinds.h"

namespace convoy {

/// Bad rows past this many are only counted, which bounds the memory of their messages.
constexpr size_t kMostExplainedRows = 1000;

/// A run of data rows as numbers.
struct RowBlock {
  int64_t rows = 0;               ///< with the bad ones
  std::vector<int32_t> bad_rows;  ///< rising
  std::vector<double> values;     ///< for each good row and field: a number, a date, the index of a word, or NaN
  Bytes texts;                    ///< for each good row: its id and its group, if any, each after a uint32 size
};

/// What the values of one field were. Dates count as numbers.
struct FieldTally {
  int64_t numbers = 0;
  int64_t words = 0;
  ValueRange range;
  double sum = 0;
  double last = 0;
  unsigned currencies = 0;  ///< as currency_of() gives them
  bool is_whole = true;
  bool rises = true;             ///< each number is above the one before, while `is_whole`
  bool is_compact_dates = true;  ///< likewise, each is a date such as 20240131

  bool needs_doubles() const { return numbers > 0 && needs_float64(range.least, range.most); }

  void add(double number) {
    if (is_whole) add_while_whole(number);
    ++numbers;
    range.add(number);
    sum += number;
    last = number;
  }

  /// Adds the values that followed.
  void merge(const FieldTally& later);
  void add_while_whole(double number);
};

/// What the dates of one field showed.
struct DateTally {
  struct Example {
    int64_t line = 0;
    std::string text;   ///< empty if there was none
    std::string place;  ///< set by the survey
  };

  uint32_t field = 0;
  Example day_first;
  Example month_first;
  Example doubtful;
  bool has_times = false;
  bool has_zones = false;
  bool has_short_years = false;
  int format = -1;  ///< as ParsedDate has it, of the first date that fitted a given format
};

/// A chunk of a table, and what parse_chunk() makes of it. Lines count from 0 at its start.
struct TableChunk {
  struct Word {
    uint32_t field;
    uint32_t count;
    int64_t line;  ///< of its first use
    std::string text;
  };

  struct Problem {
    int64_t line;
    Error error;
    bool is_fatal;  ///< then it is the last
  };

  std::unique_ptr<RowBatch> batch;
  RowBlock block;  ///< whose words are indices into `words`
  int64_t lines = 0;
  int64_t last_good_line = 0;
  std::vector<FieldTally> tallies;
  std::vector<DateTally> dates;
  std::vector<Word> words;
  std::vector<Problem> problems;
};

/// Fills `chunk` from its batch. Fields that are `ignored` are left unread. Chunks may be parsed at the same time.
void parse_chunk(TableChunk& chunk, const CellSyntax& syntax, const TablePlan& plan, const TableBinding& binding,
                 const std::vector<bool>& ignored);

}  // namespace convoy
