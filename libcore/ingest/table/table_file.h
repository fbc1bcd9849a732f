#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingest/shard_options.h"
#include "ingest/table/cell_syntax.h"
#include "ingest/table/table_source.h"

namespace convoy {

struct TableRow {
  int64_t line = 0;                ///< the line on which the row starts, from 1
  std::vector<std::string> cells;  ///< one for each column, in UTF-8 and without padding
  std::optional<Error> problem;    ///< set if the row is a bad sample, with the file and the line
};

/// A table of any format, with its columns named. Read it with next() or with next_batch(), not both.
class TableFile {
 public:
  TableFile(std::unique_ptr<TableSource> source, const ShardOptions& options);

  const std::string& name() const { return source_->name(); }
  const CellSyntax& syntax() const { return syntax_; }
  /// The value for ReadSettings::decimal. Call it after the rows are read.
  std::string decimal_to_keep() const { return source_->decimal_mark() ? source_->decimal_mark()->to_keep() : ""; }
  bool has_header() const { return source_->has_header(); }
  /// Whether the header leaves the first column unnamed, as pandas and R do for their row names.
  bool has_unnamed_index() const { return has_unnamed_index_; }
  /// The columns' names, which are distinct and not empty. A column without a name gets its number, from 1.
  const std::vector<std::string>& columns() const { return columns_; }

  /// Finds a column by name, else by number from 1, else by loose_column_name().
  std::optional<size_t> find_column(std::string_view name) const;
  /// Like find_column(), but if there is no such column it throws a usage Error that names `option` and lists the
  /// columns.
  size_t column(std::string_view name, std::string_view option) const;
  /// Calls column() for each name in the lists given to `option`. Returns the columns in that order, without repeats.
  std::vector<size_t> columns_in(const std::vector<std::string>& lists, std::string_view option) const;

  /// The columns that --label or --regress names.
  std::vector<size_t> named_targets(const ShardOptions& options) const;
  /// The columns, other than those in --drop, that hold the targets of --like: all of them, or none. Throws
  /// partial_targets_error() if there are only some.
  std::vector<size_t> like_targets(const ShardOptions& options) const;
  /// The Error for a table that has some of the targets `names` of --like, but not all.
  Error partial_targets_error(const std::vector<std::string>& names) const;

  /// For a note, once the rows are read: "t.csv: 8 columns separated by commas, with a header on line 1".
  std::string describe() const;
  /// A position for messages, such as "t.csv, line 7".
  std::string place(int64_t line) const { return source_->place(line); }

  /// Reads the next data row, skipping blank rows. Returns false at the end.
  bool next(TableRow& row);

  std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) { return source_->next_batch(uses); }
  /// The line on which the first batch starts.
  int64_t first_line() const { return source_->first_line(); }

 private:
  std::unique_ptr<TableSource> source_;
  CellSyntax syntax_;
  std::vector<std::string> columns_;
  bool has_unnamed_index_ = false;

  // The state of next().
  std::unique_ptr<RowBatch> batch_;
  SourceRow row_;
  int64_t lines_before_batch_ = 0;
};

/// The names of the columns that a data set's targets would have in a table.
std::vector<std::string> target_columns_of(const Schema& schema);

/// `name` without what people vary when they retype a column's name: case, spaces, underscores and hyphens.
std::string loose_column_name(std::string_view name);

/// Whether a column is called "id", "user_id", "PassengerId" or the like.
bool is_id_name(std::string_view name);

}  // namespace convoy
