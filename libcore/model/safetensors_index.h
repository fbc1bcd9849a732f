#pragma once

#include <optional>
#include <vector>

#include "model/safetensors.h"

// Weights in several files, as Hugging Face's libraries save a large model. An index, model.safetensors.index.json,
// names the file of each tensor.

namespace convoy {

/// The index file for `path`, if there is one. `path` may be the index, its folder, or one of the parts that it lists.
std::optional<Path> index_of_weights(const Path& path);

/// The files that an index names. Throws Error if the index is malformed, or a file is missing or outside its folder.
std::vector<Path> parts_of_index(const Path& index);

/// Opens all the parts that index_of_weights(`path`) lists, as one file. Without an index, opens `path` itself.
SafetensorsFile open_weights(const Path& path);

/// Replaces the parts of each model in `paths` by one entry for its index, since a shell's * names every part.
std::vector<Path> with_parts_joined(const std::vector<Path>& paths);

}  // namespace convoy
