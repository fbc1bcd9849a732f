#pragma once

#include <memory>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Reads `stream` on a thread of its own, some megabytes ahead. A failure is thrown once the bytes before it have been
/// read. `stream` must not be a pipe, since the destructor waits for the read in progress.
std::unique_ptr<ByteSource> read_on_own_thread(InputStream stream);

}  // namespace convoy
