#pragma once

#include <optional>
#include <vector>

#include "ingest/name_index.h"
#include "ingest/table/chunk_parser.h"

namespace convoy {

/// A column with more distinct words is free text, unless the user says otherwise.
constexpr size_t kMostInferredCategories = 1000;
constexpr size_t kMaxCategories = 100'000;

/// What the good rows of all the tables hold in one field.
struct FieldSurvey {
  int64_t numbers = 0;
  int64_t words = 0;
  NameIndex names;          ///< of its words; those of --like come first
  int64_t new_words = 0;    ///< the words that are not among the categories of --like
  bool overflowed = false;  ///< it has words too many or too long for categories, and `names` is incomplete
  bool is_text = false;     ///< that, and too many for strays among numbers; it is read no further

  bool rises = true;  ///< its numbers are whole, and within a table each is above the one before
  double rise = 0;    ///< the sum of those steps

  std::optional<Error> stray;      ///< what to say of its first word if the field is of numbers
  bool has_other_decimal = false;  ///< that word is a number with the other decimal mark
};

/// Adds up the chunks of the tables, in order.
class TableSurvey {
 public:
  /// Both must outlive it.
  TableSurvey(const TablePlan& plan, const ShardOptions& options);

  void start_table();

  /// Renumbers the chunk's words as indices into FieldSurvey::names. Throws Error if categories or classes pass their
  /// limits. `line` is the one that the chunk starts on.
  void add(TableChunk& chunk, const TableFile& file, int64_t line);

  const std::vector<FieldSurvey>& fields() const { return fields_; }
  int64_t good_rows() const { return good_rows_; }

  /// The fields that need no more reading.
  std::vector<bool> text_fields() const;

 private:
  void add_tally(size_t field, const FieldTally& tally);
  int32_t add_word(const TableChunk::Word& word, const TableFile& file, int64_t line);

  const TablePlan& plan_;
  const ShardOptions& options_;
  std::vector<FieldSurvey> fields_;
  std::vector<std::optional<double>> last_numbers_;  // of the current table
  int64_t good_rows_ = 0;
  size_t name_bytes_ = 0;
};

}  // namespace convoy
