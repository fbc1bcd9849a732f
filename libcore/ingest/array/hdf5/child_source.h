#pragma once

#include <memory>

#include "base/error.h"
#include "base/function_ref.h"
#include "ingest/io/input_stream.h"

namespace convoy {

constexpr int kChildSecondsPerRead = 5;

/// Reads a source in a child process, for a library that may crash or loop on a damaged file. Only the child calls
/// `open`, which may return null for no bytes. An Error there is thrown again by the reads here, and a crash or a loop
/// becomes `if_lost`. A read that computes for `seconds` counts as a loop.
///
/// `descriptor` is a regular file that both processes go on to read; the child gets a position of its own in it.
std::unique_ptr<ByteSource> read_in_child(FunctionRef<std::unique_ptr<ByteSource>()> open, int descriptor,
                                          const Error& if_lost, int seconds = kChildSecondsPerRead);

}  // namespace convoy
