#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/shard_options.h"

// Paths are those of a tree's images, in UTF-8 and with slashes.

namespace convoy {

/// The folder `level` steps down on `path`, from 1, as the name of a class. Empty if the path is not that deep.
std::string class_folder(std::string_view path, int64_t level);

/// The level whose folders are the classes, or nothing if there are no folders. Throws Error if the top folders of the
/// input `name` may be splits.
std::optional<int64_t> find_class_level(const std::vector<std::string>& paths, const std::string& name,
                                        const ShardOptions& options);

}  // namespace convoy
