#pragma once

#include "base/io/file.h"

namespace convoy::onnx_import {

/// Walks over the file's protobuf fields and keeps none. Throws Error, with the place, if it is cut short, is not
/// protobuf, or has so many fields that parsing it would take far more memory than its size.
void check_framing(const File& file);

}  // namespace convoy::onnx_import
