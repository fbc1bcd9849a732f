#pragma once

#include "ingest/records/arrow/arrow_file.h"

namespace convoy {

/// One step into a nested value: to a struct's field, or to a list's item.
struct NestingStep {
  std::string outer_name;  ///< the column name of the struct or the list
  bool is_list = false;
  int64_t size = 0;  ///< the number of fields or items that the value must have
  std::string field;
  int64_t item = 0;
};

/// Where the cells of a table's column come from.
struct ArrowColumn {
  enum class Origin : uint8_t {
    Field,
    Partition,
    Range,  ///< a named RangeIndex of pandas, which only the metadata holds
    Blank,
  };

  std::string name;
  Origin origin = Origin::Field;
  int index = 0;  ///< the index of the field or the partition key
  std::vector<NestingStep> path;
  int64_t range_start = 0;
  int64_t range_step = 0;
  std::optional<Error> problem;  ///< why the column cannot be read; names no file
};

/// Lists the table's columns as pandas would write them: the index first, nested values flattened, and the partition
/// keys last. `first` is the first part. Rows are read only as far as is needed to find the lengths of lists.
std::vector<ArrowColumn> find_arrow_columns(const ParquetRequest& request, const ArrowFile& first);

}  // namespace convoy
