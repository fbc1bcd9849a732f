#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The interface that each table format implements. A source only splits its file into rows and cells. Types, missing
// values, targets and --like are the same for all formats, and are worked out from the cells.
namespace convoy {

constexpr size_t kMaxTableColumns = 250'000;
constexpr size_t kMaxTableRowBytes = size_t{16} << 20;

using Cells = std::vector<std::string_view>;

/// What the reader of a source needs of one column.
enum class CellUse : uint8_t {
  None,   ///< nothing, so the source need not decode the column
  Value,  ///< text, or a number if the format stores one
  Text,   ///< text, as a CSV file of the same table would have it, even for a number
  /// As Text, but a string keeps the white space at its ends. In CSV, only a quoted cell does.
  Verbatim,
};

/// Stands between the labels of one cell.
constexpr char kLabelSeparator = ';';

/// One row, valid until the next call to RowBatch::next().
struct SourceRow {
  int64_t line = 0;  ///< the number of lines, or rows, before this one in its batch
  /// At least one cell for each column, in UTF-8, and trimmed unless it is Verbatim. A missing value is empty. Dates
  /// and times are in ISO 8601, and numbers have a decimal point.
  Cells cells;
  /// Empty for a format that has only text. Otherwise one for each column: a finite number that replaces the cell, or
  /// NaN if the cell's text is to be used.
  std::vector<double> numbers;
  std::optional<Error> problem;  ///< makes the row a bad sample, with cells unread; names no file or line
  bool is_fatal = false;         ///< the problem hides later rows, so --skip-bad cannot help
  std::string joined;            ///< holds the text of a cell that was a list of labels
};

/// Consecutive rows of a table. Batches of one source are read concurrently on different threads, while the source
/// makes more. So costly parsing belongs in next().
class RowBatch {
 public:
  virtual ~RowBatch() = default;

  /// Returns false at the end. `row` is the same object in every call.
  virtual bool next(SourceRow& row) = 0;
  /// After the last next(): the lines, or rows, that the batch took up.
  virtual int64_t lines() const = 0;
  /// The approximate memory that the batch holds.
  virtual size_t bytes() const = 0;
};

class DecimalMark;

class TableSource {
 public:
  virtual ~TableSource() = default;

  /// The file's name, for messages.
  virtual const std::string& name() const = 0;
  /// The names as the file spells them. They may be empty or repeat.
  virtual std::vector<std::string> column_names() const = 0;
  /// Whether the file names its columns at all.
  virtual bool has_header() const { return true; }
  /// Null unless the decimal mark must be found from the file's text.
  virtual std::shared_ptr<DecimalMark> decimal_mark() const { return nullptr; }
  /// Describes the file, to follow "t.csv: 8 columns" in a note: " separated by commas, with a header on line 1", or
  /// " of Parquet".
  virtual std::string describe() const = 0;
  /// A position for messages: "t.csv, line 7" or "t.parquet, row 7".
  virtual std::string place(int64_t line) const = 0;
  /// The line, or row, on which the first batch starts.
  virtual int64_t first_line() const { return 1; }

  /// The next rows, of about half a megabyte of text or 64,000 cells; null at the end. `uses` has an entry for each
  /// column, and is the same in every call. The batch may refer to the source, but not to `uses`.
  virtual std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) = 0;
};

}  // namespace convoy
