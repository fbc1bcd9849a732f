#pragma once

#include <vector>

#include "base/io/file.h"

namespace convoy {

/// The files that these paths stand for. A folder stands for the shards, run files and sweep files in it, at any depth
/// of trials, rounds and parts, and not for a user's other files. An ONNX model stands for its external data too,
/// and sharded safetensors for their index and all their parts.
std::vector<Path> files_of(const std::vector<Path>& paths);

/// refuse_to_replace_inputs(), for the files_of() `inputs`. Every tool calls it before it writes or removes anything.
void protect_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

}  // namespace convoy
