#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/io/file.h"
#include "data/format/block.h"
#include "data/format/shard_format.h"

namespace convoy {

/// One shard. Opening checks its header and trailer; a block is checked each time it is read.
class ShardReader {
 public:
  /// Opens the file anew for each block, so a data set may have more shards than a process may have open files.
  explicit ShardReader(const Path& path);

  /// Takes ownership of `file` and keeps it open. This is for the temporary copy of a pipe, which has no path.
  explicit ShardReader(File file);

  const std::string& name() const { return file_->name; }
  int64_t file_bytes() const { return file_bytes_; }
  const Schema& schema() const { return schema_; }
  const ShardTrailer& trailer() const { return trailer_; }

  /// Reads, checks and decompresses a block. Throws Error if it is damaged or the file has changed. Thread-safe.
  Block read_block(int64_t index) const;

  /// Prefetches a block into the page cache, without waiting. Thread-safe, and never fails.
  void prefetch_block(int64_t index) const;

 private:
  /// The shard's bytes. Blocks share it, since they read their tiles later.
  struct ShardFile {
    /// Throws Error if the file has changed since it was opened.
    Bytes read(int64_t offset, int64_t bytes) const;

    std::string name;
    std::optional<File> kept;  ///< unset if the shard is opened by name
    std::filesystem::file_time_type modified;
  };
  class Tiles;

  void read_index(const File& file);

  std::shared_ptr<ShardFile> file_ = std::make_shared<ShardFile>();
  int64_t file_bytes_ = 0;
  Schema schema_;
  ShardTrailer trailer_;
  std::vector<int64_t> offsets_;
};

/// Whether the file starts as a shard does.
bool starts_like_shard(const File& file);

/// The shard files in a folder, sorted by name. Hidden files are left out.
std::vector<Path> shards_in(const Path& folder);

}  // namespace convoy
