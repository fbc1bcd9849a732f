#pragma once

#include <cstdint>

#include "base/io/file.h"

namespace convoy {

enum class OutputFormat : uint8_t { Csv, Npy, Png, Svg, Onnx, Safetensors };

/// Throws a usage Error if the extension of `target` is that of another well-known format, or of a compressed file.
void check_output_name(const Path& target, OutputFormat format);

}  // namespace convoy
