#pragma once

#include "ingest/io/input_stream.h"

namespace convoy {

/// Wraps a pipe or a device that may never end. Reading throws Error if the data starts with nothing but zeros, if it
/// is not an array and repeats itself for 1 GiB, or if the disk that holds `scratch` is nearly full.
InputStream guard_against_endless(InputStream stream, const Path& scratch);

}  // namespace convoy
