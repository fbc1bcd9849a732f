#pragma once

#include <cstdint>
#include <vector>

#include "base/io/file.h"

namespace convoy {

/// Throws a usage Error if one of `outputs`, the files that a command is to replace or remove, is one of `inputs`.
/// Files are compared by device and inode, so spellings and links make no difference. "-" is the file, if any, that
/// stdout or stdin is redirected to. Paths that are empty, absent or not regular files match nothing;
/// protect_inputs() in workdir/input_files.h also looks inside folders.
void refuse_to_replace_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

enum class OutputFormat : uint8_t { Csv, Npy, Png, Svg, Onnx, Safetensors };

/// Throws a usage Error if the extension of `target` is that of another well-known format, or of a compressed file.
void check_output_name(const Path& target, OutputFormat format);

}  // namespace convoy
