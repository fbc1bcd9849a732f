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

/// A table with a column for each number, string or date in `fields`. Those of nested records are named "pos.x", and
/// those of subarrays "emb.0". `open` is called once for each array that has fields, and gives one with all the rows.
/// Throws Error past the limits of a table.
std::unique_ptr<TableSource> open_record_source(RecordTableFacts facts, std::vector<BundledField> fields,
                                                FunctionRef<ArrayReader(const std::string&)> open);

}  // namespace convoy
