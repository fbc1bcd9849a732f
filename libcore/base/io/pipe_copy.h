#pragma once

#include "base/io/file.h"

namespace convoy {

/// Copies the shard, safetensors file or ONNX model in a pipe to a temporary file, and no more than its format allows,
/// so an endless pipe ends too. Of anything else it copies only the start, from which a reader can say what is wrong.
File copy_pipe(File pipe);

}  // namespace convoy
