#pragma once

#include <memory>
#include <string>

#include "base/io/file.h"
#include "base/shape.h"
#include "ingest/io/input_stream.h"

namespace convoy {

/// The limit for a file that is read into memory whole. A volume on disk is read in slices, and has no limit.
constexpr int64_t kMaxImageFileBytes = int64_t{512} << 20;

/// The bytes of an image or a volume: a file on disk, or a part of a temporary file. Reading is thread-safe.
class ImageFile {
 public:
  /// Throws Error unless `path` is a regular file that can be read.
  static ImageFile open(const Path& path);

  ImageFile(std::shared_ptr<const File> file, Range bytes) : file_(std::move(file)), bytes_(bytes) {}

  int64_t size() const { return bytes_.size(); }

  /// Fills `buffer` from `offset`, or as much of it as the file has left. Returns the bytes read.
  size_t read_at(int64_t offset, std::span<std::byte> buffer) const;

  /// Throws Error if the file has over kMaxImageFileBytes.
  Bytes read_whole() const;

  /// The first `size` bytes, or all that there are. They are not decompressed.
  std::string start(int64_t size) const;

  /// Reads the file from its start, and decompresses it as InputStream::open() does.
  InputStream content() const;

 private:
  std::shared_ptr<const File> file_;
  Range bytes_;
};

}  // namespace convoy
