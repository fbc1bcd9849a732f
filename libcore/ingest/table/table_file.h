#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ingest/input_stream.h"
#include "ingest/shard_options.h"
#include "ingest/table/cell_syntax.h"
#include "ingest/table/header_finder.h"
#include "ingest/table/row_scanner.h"

namespace convoy {

struct TableRow {
  int64_t line = 0;                ///< where it starts, from 1
  std::vector<std::string> cells;  ///< one for each column, in UTF-8 and without padding
  std::optional<Error> problem;    ///< set if the row is a bad sample, with the file and the line
};

/// A CSV or TSV file, as convoy-tables(7) describes them. Read it with next() or with next_chunk(), not both.
class TableFile {
 public:
  /// Infers from the start of the file what --delimiter, --decimal, --header and --no-header leave open. Throws Error
  /// if it is empty, not text, or ambiguous.
  TableFile(InputStream stream, const ShardOptions& options);
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;

  const std::string& name() const { return stream_.name(); }
  char delimiter() const { return delimiter_; }
  const CellSyntax& syntax() const { return syntax_; }
  bool has_header() const { return start_.has_header; }
  bool has_unnamed_index() const { return start_.has_unnamed_index; }

  /// Distinct. Without a header they are "1", "2" and so on.
  const std::vector<std::string>& columns() const { return start_.columns; }

  /// By name, else by number from 1, else by a name that differs only in case, spaces and underscores.
  std::optional<size_t> find_column(std::string_view name) const;

  /// The same, but throws a usage Error that names `option` and lists the columns.
  size_t column(std::string_view name, std::string_view option) const;

  /// The same for each name in the lists that were given to `option`, in their order.
  std::vector<size_t> columns_in(const std::vector<std::string>& lists, std::string_view option) const;

  /// What was inferred, for a note: "t.csv: 8 columns separated by commas, with a header on line 1".
  std::string describe() const;

  /// The next data row; blank rows are none. Returns false at the end.
  bool next(TableRow& row);

  /// The text of some whole data rows, for a RowScanner. Returns false at the end. Where chunks end depends on the
  /// file alone. A row that is too long comes cut short, as the last chunk, and row_problem() then refuses it.
  bool next_chunk(std::string& text);

  /// The line on which the first chunk starts.
  int64_t first_line() const { return first_line_; }

  /// What makes the scanner's last row a bad sample, without its place. Thread-safe.
  std::optional<Error> row_problem(const RowScanner& scanner, const Cells& cells) const;

  /// Whether the scanner's last row hides where the next one starts, so that skipping it is no cure.
  static bool is_beyond_skipping(const RowScanner& scanner);

  /// "t.csv, line 7"
  std::string place(int64_t line) const;

 private:
  std::string_view peek_head();

  InputStream stream_;
  char delimiter_ = ',';
  CellSyntax syntax_;
  TableStart start_;
  int64_t start_line_ = 1;
  int64_t first_line_ = 1;
  bool is_latin_ = false;
  bool ended_ = false;
  std::string unfinished_row_;

  // Of next()
  std::string chunk_;
  std::optional<RowScanner> scanner_;
  int64_t lines_before_chunk_ = 0;
};

/// `name` without what people vary when they retype a column's name: case, spaces, underscores and hyphens.
std::string loose_column_name(std::string_view name);

}  // namespace convoy
