#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ingest/array/array_header.h"
#include "ingest/io/inputs.h"

namespace convoy {

/// The values of one array, in C order and this machine's byte order however the file had them.
class ArrayReader {
 public:
  /// An IDX or .npy file, known by its content. A Fortran-order array passes through a temporary file in `scratch`.
  static ArrayReader open(InputStream stream, const Path& scratch);

  /// The same, but a plain file in Fortran order is read where it is.
  static ArrayReader open(Inputs& inputs, size_t input);

  /// `values` is just past the header.
  ArrayReader(ArrayHeader header, InputStream values, Path scratch);

  const std::string& name() const { return values_.name(); }
  const ArrayHeader& header() const { return header_; }
  const Shape& shape() const { return header_.shape; }

  /// Keeps what the values are read from, such as a bundle, for as long as the reader lasts.
  void keep_alive(std::shared_ptr<const void> owner) { owner_ = std::move(owner); }

  /// Has a large array read on another thread. Call it before the first read, and not for a pipe or an HDF5 file.
  void read_ahead() { reads_ahead_ = true; }

  /// The next `count` elements, valid until the next call. Throws Error if the file ends early, or if more follows the
  /// array's last element.
  ByteView read(int64_t count) { return make_native(header_, read_stored(count)); }

  /// The same, with each element as the file has it.
  std::span<std::byte> read_stored(int64_t count);

  /// What read() would give, or as much of that as the file has, without moving on.
  ByteView peek(int64_t count);

 private:
  void start();
  void reorder();
  Error cut_error(int64_t elements) const;
  Error excess_error() const;

  std::shared_ptr<const void> owner_;
  ArrayHeader header_;
  InputStream values_;
  std::optional<File> plain_file_;  // of the same bytes as `values_`
  Path scratch_;
  int64_t first_byte_;
  int64_t total_ = 0;
  int64_t done_ = 0;
  bool reads_ahead_ = false;
  bool is_started_ = false;
  Bytes buffer_;
};

}  // namespace convoy
