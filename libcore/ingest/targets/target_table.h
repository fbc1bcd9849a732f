#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/io/inputs.h"
#include "ingest/table/table_file.h"
#include "ingest/targets/labels.h"

namespace convoy {

/// Reads a table whose rows each hold one sample's class, labels, regression targets or weight.
class TargetTable {
 public:
  /// `file` has the table as its only input, and must outlive this object. Its --label, --labels or --regress may name
  /// the columns, and with a --weight-file the table holds weights. `samples`, if known, settles whether a first line
  /// of words is a header and whether blank lines count.
  TargetTable(Inputs& file, TargetKind kind, std::optional<int64_t> samples);

  int64_t rows() const { return rows_; }
  /// The number of target columns.
  int64_t width() const { return std::ssize(columns_); }
  /// The names of the target columns. Empty unless there are several and the table has a header.
  std::vector<std::string> names() const;

  /// Throws Error if this table and `samples` have a column of ids or words with the same name, and it differs in a
  /// row.
  void check_same_ids(TableFile samples) const;
  bool has_ids() const { return !ids_.empty(); }

  /// Looks at the first rows, without consuming them.
  FlagTally tally_flags() const;

  /// Each reads the next row, and throws BadSample if it is bad. The numbers are valid until the next call.
  std::string next_class();
  ByteView next_numbers();
  std::string next_labels(const std::vector<std::string>& columns);  ///< as parse_labels() returns them
  double next_weight();

 private:
  struct Survey;

  bool has_weights() const { return !options_.weight_files.empty(); }
  TableFile open() const;
  Survey survey(TableFile& table) const;
  void choose_columns(const TableFile& table, const Survey& survey, TargetKind kind);
  void narrow_columns(const TableFile& table, const Survey& survey, TargetKind kind);
  void settle_rows(const TableFile& table, const Survey& survey, std::optional<int64_t> samples);
  const TableRow& next_row();
  void read_numbers(const TableRow& row);

  Inputs& file_;
  ShardOptions options_;
  std::optional<TableFile> table_;
  std::vector<size_t> columns_;
  std::vector<size_t> ids_;  // the columns of ids or words that are not read
  int64_t rows_ = 0;
  int64_t skipped_rows_ = 0;          // titles and a header that only the count of samples shows
  std::optional<int64_t> next_line_;  // set if blank lines stand for missing targets
  std::optional<TableRow> ahead_;
  TableRow row_;
  std::vector<double> numbers_;
};

}  // namespace convoy
