#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "ingest/table/table_source.h"

// The interface between `shard` and the module in arrow/, the only code that links Apache Arrow. See base/os/module.h.

namespace convoy {

/// One Parquet or Arrow IPC file.
struct TablePart {
  std::string name;
  Path path;
  std::vector<std::string> partition;  ///< its value for each of the partition keys
};

struct ParquetRequest {
  std::string name;
  std::vector<TablePart> parts;  ///< at least one
  std::vector<std::string> partition_keys;
  std::optional<File> file;  ///< keeps the path of a temporary part valid
  std::vector<std::string> drop;
  int threads = 1;
};

/// The module's entry point. It moves from `request`, and the caller owns the result.
using OpenParquet = TableSource*(ParquetRequest& request);

constexpr std::string_view kArrowFileMagic{"ARROW1\0\0", 8};

}  // namespace convoy
