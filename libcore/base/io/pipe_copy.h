#pragma once

#include "base/io/file.h"

namespace convoy {

/// Copies the shard, safetensors file or ONNX model in a pipe to a temporary file. It stops where the format says that
/// the file must end, so an endless pipe cannot hang it. Of any other format it copies only the start, which is enough
/// for a reader to say what is wrong.
File copy_pipe(File pipe);

}  // namespace convoy
