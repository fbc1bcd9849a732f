#pragma once

#include <optional>

#include "base/io/file.h"

// Moving a whole run into a subfolder of its own folder, and back. The files pass through kMovingFolder, so that the
// next job can undo a move that a kill cut short. The caller holds the folder's lock, unless a function says otherwise.

namespace convoy {

/// Moves the run to the subfolder where it stays until the run that replaces it has finished. Returns that subfolder.
Path set_replaced_run_aside(const Path& folder);

/// Puts back the run that was last set aside. The newer run's files are removed, unless they include a checkpoint. They
/// then move to a subfolder, which is returned.
std::optional<Path> restore_replaced_run(const Path& folder);

void remove_replaced_runs(const Path& folder);

/// Undoes an interrupted move, if there is one. It takes the lock itself, and only in that case.
void undo_interrupted_move(const Path& folder);

}  // namespace convoy
