#pragma once

#include <string>

#include "ingest/io/input_stream.h"

namespace convoy {

/// The text of `stream` as UTF-8, without a byte-order mark. It is in the encoding of that mark, else in `encoding`,
/// else in UTF-8. Reading throws Error, with the file and the line, at the first bytes that are not.
InputStream decode_stream(InputStream stream, const std::string& encoding);

}  // namespace convoy
