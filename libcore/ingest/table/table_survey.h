#pragma once

#include <vector>

#include "ingest/table/chunk_parser.h"
#include "ingest/targets/name_index.h"

namespace convoy {

constexpr size_t kMaxCategories = 100'000;

/// What the good rows of all the tables hold in one field.
struct FieldSurvey {
  FieldTally tally;             ///< whose `rises` holds within each table
  NameIndex names;              ///< of its words; those of --like come first
  std::vector<int64_t> counts;  ///< of each name
  size_t name_bytes = 0;
  bool overflowed = false;  ///< it has words too many or too long for categories, and `names` is empty
  WordKinds kinds;          ///< if its type is still open
  DateTally dates;
  /// Names such as "Total", or that of the column, each with the place of its first use.
  std::vector<std::pair<int32_t, std::string>> asides;

  int64_t distinct() const { return std::ssize(names.names()); }
  /// Whether it is read no further: its words overflowed, and are too many for slips among numbers.
  bool is_text() const { return overflowed && 10 * tally.words > tally.numbers; }
};

/// Adds up the chunks of the tables, in order.
class TableSurvey {
 public:
  /// `plan` must outlive it.
  TableSurvey(const TablePlan& plan, const ShardOptions& options);

  /// Renumbers the chunk's words as indices into FieldSurvey::names. Throws Error if categories or classes pass their
  /// limits. `line` is the one that the chunk starts on.
  void add(TableChunk& chunk, const TableFile& file, int64_t line);
  /// Throws Error if the table's last row holds the sums of the others.
  void finish_table(const TableFile& file);

  const std::vector<FieldSurvey>& fields() const { return fields_; }
  int64_t good_rows() const { return good_rows_; }
  /// The fields that need no more reading.
  std::vector<bool> text_fields() const;

 private:
  int32_t add_word(const TableChunk::Word& word, const TableFile& file, int64_t line);
  void overflow(FieldSurvey& survey);
  void make_room(const Field& field, const std::string& place);

  const TablePlan& plan_;
  std::vector<FieldSurvey> fields_;
  int64_t good_rows_ = 0;
  size_t name_bytes_ = 0;

  // Of the current table
  std::vector<FieldTally> table_tallies_;
  std::vector<double> last_row_;
  int64_t last_line_ = 0;
};

}  // namespace convoy
