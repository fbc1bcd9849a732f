#pragma once

#include <vector>

#include "base/io/file.h"

namespace convoy {

/// Expands `paths` to the files that convoy would read. A folder gives its shards, run files and sweep files, including
/// those in the subfolders of trials, rounds and parts, but no other files. An ONNX model also gives its external data.
/// Sharded safetensors give their index and all their parts.
std::vector<Path> files_of(const std::vector<Path>& paths);

/// Throws a usage Error if one of `outputs` is among files_of(`inputs`). Every tool calls this before it writes or
/// removes anything.
void protect_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

}  // namespace convoy
