#pragma once

#include "ingest/io/inputs.h"
#include "ingest/table/table_source.h"

namespace convoy {

/// Whether a file starts as Parquet does, or as an Arrow IPC file, which is what Feather is.
bool starts_like_parquet(std::string_view start);

/// Whether the first file of data in a folder is Parquet, and the first that is not, if any, is no image.
bool is_parquet_folder(const Path& folder);

/// A file, or a folder of part files. Throws Error if this build has no reader for them.
std::unique_ptr<TableSource> open_parquet_table(Inputs& inputs, size_t input, const ShardOptions& options);

}  // namespace convoy
