#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "ingest/array/array_bundle.h"
#include "ingest/table/table_source.h"

namespace convoy {

struct RecordTableFacts {
  std::string name;
  std::string description;
  int64_t rows = 0;
  std::string encoding;  ///< of byte strings
};

/// Opens a table with a column for each number, string or date in `fields`. Columns from nested records are named as
/// "pos.x", and those from subarrays as "emb.0". `open` is called once for each array that `fields` names, and must
/// return a reader of all its rows. Throws Error past the limits of a table.
std::unique_ptr<TableSource> open_record_source(RecordTableFacts facts, std::vector<BundledField> fields,
                                                FunctionRef<ArrayReader(const std::string&)> open);

}  // namespace convoy
