#pragma once

#include "base/io/file.h"
#include "ingest/table/chunk_parser.h"

namespace convoy {

/// Holds parsed rows in a temporary file until the whole of every table has been seen, since only then are the types
/// and the order of the categories known. Reading them back costs far less than parsing again.
class RowStore {
 public:
  explicit RowStore(const Path& scratch) : file_(File::temporary(scratch)) {}

  /// Without `as_doubles` the values are rounded to float32, which halves the file.
  void add(const RowBlock& block, bool as_doubles);

  /// Reads the blocks in the order added. Call it once for each block, after the last add().
  void read_next(RowBlock& block);

 private:
  File file_;
  int64_t read_bytes_ = 0;
  std::vector<float> floats_;
};

}  // namespace convoy
