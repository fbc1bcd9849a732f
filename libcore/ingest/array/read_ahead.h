#pragma once

#include <memory>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Reads `stream` on a thread of its own, a few megabytes ahead. A failure is thrown when the bytes before it have been
/// taken. `stream` must not be a pipe, since the destructor waits for the read in progress.
std::unique_ptr<ByteSource> read_on_own_thread(InputStream stream);

}  // namespace convoy
