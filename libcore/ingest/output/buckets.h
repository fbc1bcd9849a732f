#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/io/file.h"

namespace convoy {

constexpr int kBucketBits = 10;
constexpr size_t kBuckets = size_t{1} << kBucketBits;

/// Holds any number of trivially copyable records in kBuckets lists. Only the tail of each list is in memory; the rest
/// is in a temporary file.
template <typename Record>
class Buckets {
 public:
  explicit Buckets(Path scratch) : scratch_(std::move(scratch)), lists_(kBuckets) {}

  void add(size_t bucket, const Record& record) {
    List& list = lists_[bucket];
    list.end.push_back(record);
    // There are too many lists for the hardware prefetcher.
    __builtin_prefetch(list.end.data() + std::min(list.end.size() + 2, list.end.capacity()), 1);
    if (list.end.size() < kChunkRecords) return;
    if (!file_) file_ = File::temporary(scratch_);
    file_->write(std::as_bytes(std::span(list.end)));
    list.chunks.push_back(chunks_++);
    list.end.clear();
  }

  /// Calls `visit` with each record of a bucket, in the order added.
  template <typename Visit>
  void read(size_t bucket, Visit visit) const {
    const List& list = lists_[bucket];
    std::vector<Record> records(list.chunks.empty() ? 0 : kChunkRecords);
    for (const int64_t chunk : list.chunks) {
      file_->read_at(chunk * int64_t{kChunkRecords * sizeof(Record)}, std::as_writable_bytes(std::span(records)));
      for (const Record& record : records) visit(record);
    }
    for (const Record& record : list.end) visit(record);
  }

 private:
  static constexpr size_t kChunkRecords = 512;

  struct List {
    std::vector<int64_t> chunks;  ///< the indices of the list's chunks in the file
    std::vector<Record> end;
  };

  Path scratch_;
  std::vector<List> lists_;
  std::optional<File> file_;
  int64_t chunks_ = 0;
};

}  // namespace convoy
