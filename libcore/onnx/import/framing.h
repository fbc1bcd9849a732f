#pragma once

#include "base/io/file.h"

namespace convoy::onnx_import {

/// Checks the file's protobuf framing before it is parsed, without keeping any field. Throws Error, with the offset, if
/// the file is truncated, is not protobuf, or has so many fields that parsing would take far more memory than the
/// file's size.
void check_framing(const File& file);

}  // namespace convoy::onnx_import
