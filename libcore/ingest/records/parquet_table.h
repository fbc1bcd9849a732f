#pragma once

#include "ingest/io/inputs.h"
#include "ingest/table/table_source.h"

namespace convoy {

/// Whether `start` begins a Parquet file or an Arrow IPC (Feather) file.
bool starts_like_parquet(std::string_view start);

/// Whether a folder holds a Parquet table: its first data file is Parquet, and the first other file, if any, is not an
/// image.
bool is_parquet_folder(const Path& folder);

/// Opens a Parquet or Arrow IPC file, or a folder of part files. Throws Error if this build lacks the Parquet module.
std::unique_ptr<TableSource> open_parquet_table(Inputs& inputs, size_t input, const ShardOptions& options);

}  // namespace convoy
