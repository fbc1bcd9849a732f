#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ingest/array/array_header.h"
#include "ingest/io/inputs.h"

namespace convoy {

/// Reads the values of one array in C order and native byte order, however the file stores them.
class ArrayReader {
 public:
  /// Opens an IDX or .npy file, recognised by its content. A Fortran-order array is first copied to a temporary file in
  /// `scratch`.
  static ArrayReader open(InputStream stream, const Path& scratch);

  /// Opens an IDX or .npy input. An uncompressed regular file in Fortran order is read without a copy.
  static ArrayReader open(Inputs& inputs, size_t input);

  /// `values` is just past the header.
  ArrayReader(ArrayHeader header, InputStream values, Path scratch);

  const std::string& name() const { return values_.name(); }
  const ArrayHeader& header() const { return header_; }
  const Shape& shape() const { return header_.shape; }

  /// Keeps `owner`, such as the bundle that holds the values, alive for as long as the reader.
  void keep_alive(std::shared_ptr<const void> owner) { owner_ = std::move(owner); }

  /// Reads ahead on another thread if the array is large. Call it before the first read, and not for a pipe or an HDF5
  /// file.
  void read_ahead() { reads_ahead_ = true; }

  /// The next `count` elements, valid until the next call. Throws Error if the file ends early, or if more follows the
  /// array's last element.
  ByteView read(int64_t count) { return make_native(header_, read_stored(count)); }

  /// Like read(), but each element keeps the file's byte order and type.
  std::span<std::byte> read_stored(int64_t count);

  /// Returns what read() would, or as much as the file has, without consuming it.
  ByteView peek(int64_t count);

 private:
  void start();
  void reorder();
  Error cut_error(int64_t elements) const;
  Error excess_error() const;

  std::shared_ptr<const void> owner_;
  ArrayHeader header_;
  InputStream values_;
  std::optional<File> plain_file_;  // the same bytes as `values_`, for reading at offsets
  Path scratch_;
  int64_t first_byte_;
  int64_t total_ = 0;
  int64_t done_ = 0;
  bool reads_ahead_ = false;
  bool is_started_ = false;
  Bytes buffer_;
};

}  // namespace convoy
