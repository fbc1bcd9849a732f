#pragma once

#include <vector>

#include "base/io/file.h"

// `sweep --force` builds the new sweep in a folder inside the old one, which stays as it is until the new one is whole.

namespace convoy {

/// The files that a new replacement will remove: those of the sweep, and of its earlier replacements.
std::vector<Path> files_to_replace(const Path& sweep);

/// Removes the old sweep's files, and moves the latest replacement's to their place. Needs the sweep's claim.
void adopt_replacement(const Path& sweep);

/// Renames the replacements whose trials have all ended without a score, so that the sweep before them is the current
/// one again. Needs the sweep's claim.
void give_up_failed_replacements(const Path& sweep);

/// Whether an adopt_replacement() was killed, or is under way, after the old trials had gone.
bool is_half_adopted(const Path& sweep);

/// Moves what such an adopt_replacement() has left. Needs the sweep's claim.
void complete_adoption(const Path& sweep);

}  // namespace convoy
