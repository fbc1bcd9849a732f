#pragma once

#include <optional>

#include "base/io/file.h"

// Moving a whole run into a subfolder of its own folder, and back. The files pass through kMovingFolder, so that the
// next job can undo a move that a kill cut short. The caller holds the folder's lock, unless a function says otherwise.

namespace convoy {

/// Moves the run to where it waits for its successor to finish, and returns that folder.
Path set_replaced_run_aside(const Path& folder);

/// Puts the run that was last set aside back in its place. Its successor's files go, unless they include a checkpoint:
/// they then move to a subfolder, which is returned.
std::optional<Path> restore_replaced_run(const Path& folder);

void remove_replaced_runs(const Path& folder);

/// Takes the lock itself, and only if there is such a move.
void undo_interrupted_move(const Path& folder);

}  // namespace convoy
