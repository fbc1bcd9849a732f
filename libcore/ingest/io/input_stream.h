#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/io/file.h"

namespace convoy {

/// Where an InputStream gets its bytes.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Reads some bytes, and returns 0 only at the end.
  virtual size_t read_some(std::span<std::byte> buffer) = 0;
};

/// A ByteSource that produces its bytes in pieces of its own size.
class PieceSource : public ByteSource {
 public:
  size_t read_some(std::span<std::byte> buffer) final;

 private:
  /// Returns the next piece, which must stay valid until the next call. It is empty only at the end.
  virtual ByteView next_piece() = 0;

  ByteView unread_;
};

/// Reads a user's file from start to end, with look-ahead. Errors name the file.
class InputStream {
 public:
  /// Opens a file, a pipe or "-", and decompresses gzip, zstd, xz or bzip2. An endless pipe is refused before the
  /// temporary files in `scratch` fill their disk.
  static InputStream open(const Path& path, const Path& scratch = {});

  /// Reads the rest of `file` without decompressing it.
  static InputStream of_file(File file);

  /// Reads the rest of `file`, and decompresses it as open() does.
  static InputStream of_content(File file);
  static InputStream of_content(InputStream stream);

  InputStream(std::unique_ptr<ByteSource> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  bool is_decompressed() const { return decompressed_; }

  /// The bytes read so far, after decompression.
  int64_t position() const { return position_; }

  /// The next `size` bytes, or all that are left, without consuming them. Valid until the next call.
  std::string_view peek(size_t size);

  /// Fills `buffer`, or as much of it as is left. Returns the bytes read.
  size_t read(std::span<std::byte> buffer);

  /// Reads the next `size` bytes into `bytes`, and returns false if the stream ends first. Memory grows only as data
  /// arrives, so a false size in a damaged file costs nothing.
  bool read_exactly(Bytes& bytes, int64_t size);

 private:
  std::unique_ptr<ByteSource> source_;
  std::string name_;
  bool decompressed_ = false;
  Bytes ahead_;
  size_t ahead_used_ = 0;
  int64_t position_ = 0;
};

/// Opens one input from its start, any number of times and from any thread.
using StreamOpener = std::function<InputStream()>;

}  // namespace convoy
