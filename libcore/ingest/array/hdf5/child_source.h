#pragma once

#include <memory>

#include "base/error.h"
#include "base/function_ref.h"
#include "ingest/io/input_stream.h"

namespace convoy {

constexpr int kChildSecondsPerRead = 5;

/// Reads a source in a child process, for a library that may crash or loop on a damaged file. Only the child calls
/// `open`, which may return null for no bytes. The returned source rethrows the child's Error, and throws `crash_error`
/// if the child crashes or loops. A read that takes `seconds` of processor time counts as a loop.
///
/// `descriptor` is a regular file that both processes go on reading. The child gets its own position in the file.
std::unique_ptr<ByteSource> read_in_child(FunctionRef<std::unique_ptr<ByteSource>()> open, int descriptor,
                                          const Error& crash_error, int seconds = kChildSecondsPerRead);

}  // namespace convoy
