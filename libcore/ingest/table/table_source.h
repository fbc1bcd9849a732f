#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// What a format of tables implements. A source only splits its file into rows and cells. Types, missing values,
// targets and --like are the same for all formats, and are worked out from the cells.
namespace convoy {

constexpr size_t kMaxTableColumns = 250'000;
constexpr size_t kMaxTableRowBytes = size_t{16} << 20;

using Cells = std::vector<std::string_view>;

/// What the reader of a source needs of one column.
enum class CellUse : uint8_t {
  None,   ///< nothing, so the source need not decode the column
  Value,  ///< text, or a number if the format stores one
  Text,   ///< text, as a CSV file of the same table would have it, even for a number
};

/// One row, valid until its batch's next call.
struct SourceRow {
  int64_t line = 0;  ///< the lines, or rows, of its batch that come before it
  /// At least one for each column, in UTF-8, without spaces at the ends. A missing value is empty. Dates and times are
  /// written as ISO 8601 does, and numbers with a decimal point.
  Cells cells;
  /// Empty for a format that has only text. Otherwise one for each column: a finite number, which stands for the cell,
  /// or NaN where the cell's text counts.
  std::vector<double> numbers;
  std::optional<Error> problem;  ///< without its place; the row is then a bad sample, and its cells are not read
  bool is_fatal = false;         ///< the problem hides later rows, so skipping is no cure
};

/// A run of rows. Different batches of one source are read on different threads at the same time, and while the source
/// makes more. So do the costly parsing here.
class RowBatch {
 public:
  virtual ~RowBatch() = default;

  /// Returns false at the end. `row` is the same object in every call.
  virtual bool next(SourceRow& row) = 0;
  /// After the last next(): the lines, or rows, that the batch took up.
  virtual int64_t lines() const = 0;
  /// About the memory that it holds.
  virtual size_t bytes() const = 0;
};

class DecimalMark;

class TableSource {
 public:
  virtual ~TableSource() = default;

  /// Of the file, for messages.
  virtual const std::string& name() const = 0;
  /// As the file spells them. They may be empty or repeat.
  virtual std::vector<std::string> column_names() const = 0;
  /// Whether the file names its columns at all.
  virtual bool has_header() const { return true; }
  /// Null unless the file's text must show its decimal mark.
  virtual std::shared_ptr<DecimalMark> decimal_mark() const { return nullptr; }
  /// What was found, to follow "t.csv: 8 columns": " separated by commas, with a header on line 1", or " of Parquet".
  virtual std::string describe() const = 0;
  /// "t.csv, line 7" or "t.parquet, row 7"
  virtual std::string place(int64_t line) const = 0;
  /// The line, or row, on which the first batch starts.
  virtual int64_t first_line() const { return 1; }

  /// The next rows, of about half a megabyte of text or 64,000 cells; null at the end. `uses` has an entry for each
  /// column, and is the same in every call. The batch may refer to the source, but not to `uses`.
  virtual std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) = 0;
};

}  // namespace convoy
