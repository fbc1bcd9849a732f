#pragma once

#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/io/json.h"

// A record is a small JSON file that jobs share, such as sweep.json. Each is one object with a format_version.

namespace convoy {

/// Writes `record` atomically. Its strings must be UTF-8.
void write_record(const Path& file, Json record);

/// Calls `read` on the parsed file, or returns false if the file does not exist. Throws an Error that names the file if
/// its format is newer, if it is damaged or if `read` throws. In the last two cases the hint is `cure`.
bool read_record(const Path& file, const char* cure, FunctionRef<void(const ParsedJson&)> read);

}  // namespace convoy
