#pragma once

#include <vector>

#include "ingest/table/chunk_parser.h"
#include "ingest/targets/names.h"

namespace convoy {

constexpr size_t kMaxCategories = 100'000;

/// What the good rows of all the tables hold in one field.
struct FieldSurvey {
  FieldTally tally;  ///< `tally.rises` applies within each table
  NameIndex names;   ///< the distinct words, with the categories of --like first
  size_t name_bytes = 0;
  bool overflowed = false;  ///< the words are too many or too long for categories; `names` is then empty
  WordKinds kinds;          ///< filled only while the type is Unknown or Mixed
  DateTally dates;
  /// Words that may mark a row of totals or a repeated header: each one's index in `names`, and its first file and
  /// line.
  std::vector<std::pair<int32_t, std::string>> suspect_words;

  int64_t distinct() const { return std::ssize(names.names()); }
  /// Whether the field is free text, and so is read no further: its words overflowed, and are too many to be typos
  /// among numbers.
  bool is_text() const { return overflowed && 10 * tally.words > tally.numbers; }
};

/// Accumulates the statistics of the tables' chunks, in order.
class TableSurvey {
 public:
  /// `plan` must outlive the survey.
  TableSurvey(const TablePlan& plan, const ShardOptions& options);

  /// Renumbers the chunk's words as indices into FieldSurvey::names. Throws Error if categories or classes pass their
  /// limits. `line` is the one that the chunk starts on.
  void add(TableChunk& chunk, const TableFile& file, int64_t line);
  /// Throws Error if the table's last row holds the sums of the others.
  void finish_table(const TableFile& file);

  const std::vector<FieldSurvey>& fields() const { return fields_; }
  int64_t good_rows() const { return good_rows_; }
  /// For each field, whether it is free text and needs no more reading.
  std::vector<bool> text_fields() const;

 private:
  int32_t add_word(const TableChunk::Word& word, const TableFile& file, int64_t line);
  void overflow(FieldSurvey& survey);
  void make_room(const Field& field, const std::string& place);

  const TablePlan& plan_;
  std::vector<FieldSurvey> fields_;
  int64_t good_rows_ = 0;
  size_t name_bytes_ = 0;

  // These members describe the current table only.
  std::vector<FieldTally> table_tallies_;
  std::vector<double> last_row_;
  int64_t last_line_ = 0;
};

}  // namespace convoy
