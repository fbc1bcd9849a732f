#pragma once

#include <memory>

#include "base/error.h"
#include "base/function_ref.h"
#include "ingest/input_stream.h"

namespace convoy {

/// Reads a source in a child process, for a library that may crash or loop on a damaged file. Only the child calls
/// `open`, which may return null for no bytes. An Error there is thrown again by the reads here, and a crash or a loop
/// becomes `if_lost`.
///
/// `descriptor` is a regular file that both processes go on to read; the child gets a position of its own in it.
std::unique_ptr<ByteSource> read_in_child(FunctionRef<std::unique_ptr<ByteSource>()> open, int descriptor,
                                          const Error& if_lost);

}  // namespace convoy
