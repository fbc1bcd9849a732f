#pragma once

#include <string>
#include <vector>

#include "ingest/shard_options.h"
#include "ingest/table/cell_syntax.h"
#include "ingest/table/csv/dialect.h"

namespace convoy {

/// Where a table begins among the first rows of its file.
struct TableStart {
  size_t row = 0;  ///< the header, or else the first row of data; those before it are titles and comments
  bool has_header = false;
  size_t unit_rows = 0;              ///< the rows of units or further names between the header and the data
  std::vector<std::string> columns;  ///< a name is empty if the header has none, or there is no header
};

/// `head` must have a row that is not a comment. Throws Error, naming `file`, if the first row could be either a header
/// or data.
TableStart find_table_start(const HeadRows& head, const CellSyntax& syntax, const ShardOptions& options,
                            const std::string& file);

}  // namespace convoy
