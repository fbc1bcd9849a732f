#pragma once

#include "base/io/file.h"

namespace convoy {

/// Deletes what killed jobs left of the run files that they were writing. No other job may be writing in the folder.
void remove_leftovers(const Path& run);

}  // namespace convoy
