#pragma once

#include "ingest/records/arrow/arrow_columns.h"
#include "ingest/records/arrow/part_reader.h"

namespace convoy {

/// The cells of one column in some rows, in the form that SourceRow uses. `numbers` and `texts` are each empty or have
/// an entry for every row.
struct ColumnCells {
  std::vector<double> numbers;
  std::vector<std::string_view> texts;  ///< these point into `written`, or into Arrow's buffers
  std::vector<std::string> written;
};

/// Throws Error, with the position and a hint, if the column holds a value that a cell cannot. Thread-safe.
ColumnCells read_column_cells(const PartRows& rows, const ArrowColumn& column, CellUse use);

}  // namespace convoy
