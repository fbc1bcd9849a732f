#pragma once

#include <string>

#include "ingest/array/array_header.h"
#include "ingest/input_stream.h"

namespace convoy {

/// The values of one array, in C order and this machine's byte order however the file had them.
class ArrayReader {
 public:
  /// An IDX or .npy file, known by its content. A Fortran-order array passes through a temporary file in `scratch`.
  static ArrayReader open(InputStream stream, const Path& scratch);

  /// `values` is just past the header.
  ArrayReader(ArrayHeader header, InputStream values, Path scratch);

  const std::string& name() const { return values_.name(); }
  const ArrayHeader& header() const { return header_; }
  const Shape& shape() const { return header_.shape; }

  /// The next `count` elements, valid until the next call. Throws Error if the file ends early, or if more follows the
  /// array's last element.
  ByteView read(int64_t count);

 private:
  ArrayHeader header_;
  InputStream values_;
  Path scratch_;
  int64_t total_ = 0;
  int64_t done_ = 0;
  Bytes buffer_;
};

}  // namespace convoy
