#pragma once

#include "ingest/records/arrow/arrow_columns.h"
#include "ingest/records/arrow/part_reader.h"

namespace convoy {

/// One column of some rows, in the form of a SourceRow. `numbers` and `texts` each have an entry for every row, or
/// none.
struct ColumnCells {
  std::vector<double> numbers;
  std::vector<std::string_view> texts;  ///< into `written`, or into the memory of the rows
  std::vector<std::string> written;
};

/// Throws Error, with the place and the cure, if the column holds what a cell cannot. Thread-safe.
ColumnCells read_column_cells(const PartRows& rows, const ArrowColumn& column, CellUse use);

}  // namespace convoy
