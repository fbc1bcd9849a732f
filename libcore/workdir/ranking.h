#pragma once

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

/// A report of the sweep in a folder: its trials, best first, and the command that repeats the best.
Outcome describe_sweep(const Path& sweep);

}  // namespace convoy
