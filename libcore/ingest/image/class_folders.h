#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/shard_options.h"

// Finds the folders that name the classes. Paths are relative to the top of a FileTree, in UTF-8 and with slashes.

namespace convoy {

/// The class name given by the folder at depth `level` of `path`, counted from 1. Empty if the path is not that deep.
std::string class_folder(std::string_view path, int64_t level);

/// The depth of the class folders, or nothing if there are no folders. Throws Error, naming the input `name`, if the
/// top folders look like splits, or like images and their masks.
std::optional<int64_t> find_class_level(const std::vector<std::string>& paths, const std::string& name,
                                        const ShardOptions& options);

}  // namespace convoy
