#pragma once

#include "ingest/input_stream.h"

namespace convoy {

/// `stream` without its byte-order mark, and as UTF-8 if it is UTF-16. Windows-1252 passes unchanged, since a file can
/// look like UTF-8 until its last line.
InputStream decode_table_text(InputStream stream);

}  // namespace convoy
