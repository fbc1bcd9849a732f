#pragma once

#include <vector>

#include "base/io/file.h"

// `sweep --force` builds the new sweep, the replacement, in a subfolder of the old sweep. The old sweep stays as it is
// until the replacement has finished.

namespace convoy {

/// The files that a new replacement will remove: the sweep's own files and its earlier replacements' files.
std::vector<Path> files_to_replace(const Path& sweep);

/// Removes the old sweep's files, and moves the latest replacement's files to their place. Needs the sweep's TaskLock.
void adopt_replacement(const Path& sweep);

/// Renames the replacements whose trials have all ended without a score, so that the sweep before them is the current
/// one again. Needs the sweep's TaskLock.
void give_up_failed_replacements(const Path& sweep);

/// Whether an adopt_replacement() was killed, or is under way, after the old trials had gone.
bool is_half_adopted(const Path& sweep);

/// Finishes an adopt_replacement() that was interrupted; see is_half_adopted(). Needs the sweep's TaskLock.
void complete_adoption(const Path& sweep);

}  // namespace convoy
