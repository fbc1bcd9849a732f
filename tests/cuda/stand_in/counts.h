#pragma once

#include <cstdint>
#include <string_view>

// The counts that a process appends at exit to the file that CONVOY_STAND_IN_COUNTS names. Thread-safe.

namespace stand_in {

void tally(std::string_view name);

/// Counted as `name`_on_compute_stream if the stream is ever given a kernel or a graph, else as `name`_on_copy_stream.
void tally_copy(std::string_view name, int64_t stream);
void note_compute_stream(int64_t stream);

}  // namespace stand_in
