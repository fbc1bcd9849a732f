#pragma once

#include "ingest/io/input_stream.h"

namespace convoy {

/// The same bytes, from a pipe or a device that may never end. Reading throws Error if they start with nothing but
/// zeros, if they are no array and repeat themselves for 1 GiB, or if the disk of `scratch` is nearly full.
InputStream guard_against_endless(InputStream stream, const Path& scratch);

}  // namespace convoy
