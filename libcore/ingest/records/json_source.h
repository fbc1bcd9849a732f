#pragma once

#include "ingest/io/inputs.h"
#include "ingest/table/table_source.h"

namespace convoy {

/// Whether UTF-8 text starts like a JSON object, or like an array of objects or of arrays.
bool starts_like_json(std::string_view text);

bool has_json_lines_extension(std::string_view name);

/// Opens JSON Lines, or a JSON array of objects. The first call for an input reads all of it, to find its keys.
std::unique_ptr<TableSource> open_json_table(Inputs& inputs, size_t input, const ShardOptions& options);

}  // namespace convoy
