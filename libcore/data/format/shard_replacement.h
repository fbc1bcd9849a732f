#pragma once

#include <vector>

#include "base/function_ref.h"
#include "base/io/file.h"

// Replaces the shards in a folder and in its splits as one change. formats/shard.md describes the hidden files.

namespace convoy {

/// Sets the `earlier` shards aside, calls `commit` to put the `written` ones in place, and deletes the earlier ones.
/// Old and new shards are never visible together. If a step fails, the earlier shards are put back.
void replace_shards(const Path& folder, const std::vector<Path>& earlier, const std::vector<Path>& written,
                    FunctionRef<void()> commit);

/// Clears up after a replace_shards() that was killed, so that `folder` holds all the old shards or all the new ones.
/// The caller must hold the folder's lock.
void recover_shards(const Path& folder);

/// Throws Error if an unfinished replace_shards() has changed the data set or split in `folder`.
void refuse_half_replaced(const Path& folder);

}  // namespace convoy
