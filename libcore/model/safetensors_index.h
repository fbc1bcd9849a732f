#pragma once

#include <optional>
#include <vector>

#include "model/safetensors.h"

// Weights in several files, as Hugging Face's libraries save a large model. An index, model.safetensors.index.json,
// names the file of each tensor.

namespace convoy {

/// The index that `path` is, that it holds, or that lists it as a part.
std::optional<Path> index_of_weights(const Path& path);

/// The files that an index names. Throws Error if it is malformed, or if one is missing or outside its folder.
std::vector<Path> parts_of_index(const Path& index);

/// All the weights of the index_of_weights(), if there is one, and otherwise the file itself.
SafetensorsFile open_weights(const Path& path);

/// With the index in place of the parts that it lists, as a shell's * names them all.
std::vector<Path> with_parts_joined(const std::vector<Path>& paths);

}  // namespace convoy
