#pragma once

#include "ingest/io/inputs.h"
#include "ingest/table/table_file.h"

namespace convoy {

/// Opens an input as a table, from its start, in whichever format it has. An input may be opened any number of times.
TableFile open_table(Inputs& inputs, size_t input, const ShardOptions& options);

}  // namespace convoy
