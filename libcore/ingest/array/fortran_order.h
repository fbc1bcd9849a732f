#pragma once

#include <memory>

#include "base/shape.h"
#include "ingest/io/input_stream.h"

namespace convoy {

/// Reads in C order the array that `file` holds in Fortran order from byte `start` on. It uses at most twice
/// `band_bytes` of memory, or two rows if they are larger.
std::unique_ptr<ByteSource> read_in_c_order(File file, int64_t start, const Shape& shape, int64_t element_bytes,
                                            int64_t band_bytes = int64_t{32} << 20);

/// Writes the transpose of a matrix. The strides are the bytes from one row to the next.
void transpose_elements(const std::byte* from, int64_t from_stride, int64_t rows, int64_t columns,
                        int64_t element_bytes, std::byte* to, int64_t to_stride);

}  // namespace convoy
