#pragma once

#include <memory>

#include "base/shape.h"
#include "ingest/input_stream.h"

namespace convoy {

/// Reads in C order the array that `file` holds in Fortran order, `band_bytes` of rows at a time.
std::unique_ptr<ByteSource> read_in_c_order(File file, const Shape& shape, int64_t element_bytes,
                                            int64_t band_bytes = int64_t{32} << 20);

}  // namespace convoy
