#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "ingest/table/table_plan.h"

namespace convoy {

/// Bad rows past this many are only counted, which bounds the memory of their messages.
constexpr size_t kMostExplainedRows = 1000;

/// A run of data rows as numbers.
struct RowBlock {
  int64_t rows = 0;               ///< with the bad ones
  std::vector<int32_t> bad_rows;  ///< rising
  std::vector<float> values;      ///< for each good row and field: a number, the index of a word, or NaN
  Bytes texts;                    ///< for each good row: its id and its group, if any, each after a uint32 size
};

/// What the values of one field were.
struct FieldTally {
  int64_t numbers = 0;
  int64_t words = 0;
  bool rises = true;  ///< its numbers are whole, and each is above the one before
  double first = 0;   ///< number, while `rises`
  double last = 0;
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

  std::string text;
  RowBlock block;  ///< whose words are indices into `words`
  int64_t lines = 0;
  std::vector<FieldTally> tallies;
  std::vector<Word> words;
  std::vector<Problem> problems;
};

/// Fills `chunk` from its text. Fields that are `ignored` are left unread. Chunks may be parsed at the same time.
void parse_chunk(TableChunk& chunk, const TableFile& file, const TablePlan& plan, const TableBinding& binding,
                 const std::vector<bool>& ignored);

/// The error, without its place, for a word where `field` needs a number.
Error stray_word_error(const Field& field, std::string_view word, const CellSyntax& syntax);

}  // namespace convoy
