#pragma once

#include <memory>

#include "ingest/io/input_stream.h"
#include "ingest/shard_options.h"
#include "ingest/table/table_source.h"

namespace convoy {

/// Opens a CSV or TSV file, as convoy-tables(7) describes them. Infers from the start of the file what --delimiter,
/// --header and --no-header leave open. Throws Error if the file is empty, not text, or ambiguous.
std::unique_ptr<TableSource> open_csv(const StreamOpener& open, const ShardOptions& options);

}  // namespace convoy
