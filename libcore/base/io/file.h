#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/bytes.h"

namespace convoy {

using Path = std::filesystem::path;

/// Whether a path is "-", which stands for stdin or stdout.
inline bool is_standard_stream(const Path& path) { return path.native() == "-"; }

/// The name of an input in messages: its path, or "standard input" for "-".
std::string input_name(const Path& path);

/// The folder that holds the running executable, with symbolic links resolved.
Path program_folder();

/// An open file, closed on destruction. Every failure throws an Error that names the file.
class File {
 public:
  /// Opens a file for sequential reading. "-" is stdin.
  static File open(const Path& path);

  /// Opens a file for read_at(). A pipe is first copied to a temporary file by copy_pipe().
  static File open_seekable(const Path& path);

  /// Opens a file for appending and reading, and creates it if it is absent.
  static File open_to_append(const Path& path);

  /// Creates an unlinked file in `folder` (by default, TMPDIR), which vanishes however the process ends.
  static File temporary(const Path& folder = {});

  /// Takes ownership of `descriptor`.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::string& name() const { return name_; }
  void rename_in_messages(std::string name) { name_ = std::move(name); }
  int descriptor() const { return descriptor_; }
  int64_t size() const;

  /// Fills `buffer`, or as much of it as the file has left. Returns the bytes read.
  size_t read(std::span<std::byte> buffer);

  /// Fills `buffer` from `offset`; it is an error if the file ends first. Thread-safe.
  void read_at(int64_t offset, std::span<std::byte> buffer) const;
  Bytes read_at(int64_t offset, int64_t size) const;

  void write(ByteView bytes);
  void rewind();

  /// Waits for the data to reach the disk, and closes. NFS reports a full disk only here.
  void sync_and_close();

 private:
  int descriptor_;
  std::string name_;
};

/// Reads a whole text file, converted to UTF-8 if it has a byte-order mark. Throws Error if it is over 16 MiB.
std::string read_text_file(const Path& path);

}  // namespace convoy
