#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "ingest/table/table_file.h"
#include "ingest/targets/names.h"

// Several labels to a sample. They come from several columns of 0 and 1, or from one column, which holds either that or
// names with ";" between them. parse_labels() checks one row, on any thread, and returns its labels as text. A
// LabelIndex then turns that text into a Sample::target.

namespace convoy {

/// The columns that --labels names. A name also stands for NAME.1, NAME.2 and so on. Without any option for targets,
/// the columns that hold the labels of --like. Throws a usage Error if --labels names an absent column.
std::vector<size_t> find_label_columns(const TableFile& table, const ShardOptions& options);

/// `cell(i)` is the row's cell in the column called `columns[i]`. Throws a BadSample that names no file or row.
std::string parse_labels(const std::vector<std::string>& columns, FunctionRef<std::string_view(size_t)> cell,
                         const CellSyntax& syntax);

/// Like parse_labels(), for columns of numbers.
std::string parse_labels(const std::vector<std::string>& columns, std::span<const double> values);

/// Numbers the labels of one data set.
class LabelIndex {
 public:
  /// `options` must outlive the index. Pass `are_names` if the only column is known not to be one of 0 and 1.
  LabelIndex(std::vector<std::string> columns, const ShardOptions& options, bool are_names = false);

  const std::vector<std::string>& columns() const { return columns_; }

  /// The Sample::target for a result of parse_labels(), valid until the next call.
  ByteView target(std::string_view parsed);

  /// Sets the schema's targets and ReadSettings::label_name. Call it once, after the last sample. The names may repeat
  /// or be empty, and Intake then merges or drops them.
  void describe(Schema& schema) const;

 private:
  std::vector<std::string> columns_;
  const ShardOptions& options_;
  bool are_names_;
  bool has_lists_ = false;  // some sample has several names
  int64_t empty_cells_ = 0;
  NameIndex names_;
  std::vector<int32_t> target_;
};

/// Counts the rows of a matrix, to tell several labels from one-hot classes.
class FlagTally {
 public:
  void add(std::span<const double> row);

  bool is_one_hot() const { return are_flags_ && other_rows_ == 0; }

  /// Whether all values are 0 or 1, and too many rows lack a single 1 for them to be mistakes.
  bool shows_labels() const { return are_flags_ && 100 * other_rows_ > rows_; }

 private:
  bool are_flags_ = true;
  int64_t rows_ = 0;
  int64_t other_rows_ = 0;
};

}  // namespace convoy
