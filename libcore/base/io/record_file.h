#pragma once

#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/io/json.h"

// The small JSON files through which jobs tell each other things. Each is one object with a format_version.

namespace convoy {

/// Whole or not at all. Its texts must be UTF-8.
void write_record(const Path& file, Json record);

/// Returns false if the file is not there. If it is damaged or newer, or `read` throws, the Error names it and has
/// `cure` for a hint.
bool read_record(const Path& file, const char* cure, FunctionRef<void(const ParsedJson&)> read);

}  // namespace convoy
