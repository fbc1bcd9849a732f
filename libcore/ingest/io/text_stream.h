#pragma once

#include <string>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Converts `stream` to UTF-8, without a byte-order mark. The source's encoding is that of its mark, else `encoding`,
/// else UTF-8. Reading throws Error, with the file and the line, at the first invalid bytes.
InputStream decode_stream(InputStream stream, const std::string& encoding);

}  // namespace convoy
