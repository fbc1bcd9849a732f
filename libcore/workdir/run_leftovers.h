#pragma once

#include "base/io/file.h"

namespace convoy {

/// Deletes the temporary files that killed jobs left in a run folder. No other job may be writing in the folder.
void remove_leftovers(const Path& run);

}  // namespace convoy
