#pragma once

#include <algorithm>
#include <functional>
#include <queue>

#include "base/io/file.h"
#include "base/shape.h"

// The reading half of an external merge sort. A run is a byte range of a file that holds records in sorted order. Each
// record starts with a `Head`, whose record_bytes() is the size of the whole record.

namespace convoy {

/// Walks the records of one run through a buffer of fixed size.
template <typename Head>
class RunCursor {
 public:
  RunCursor(const File& file, Range run, int64_t buffer_bytes) : file_(file), left_(run), buffer_bytes_(buffer_bytes) {}

  bool done() const { return left_.empty(); }
  Head head() { return load<Head>(fetch(sizeof(Head)).data()); }

  /// Returns the next record, which is valid until the next call. A record too large for the buffer is read into
  /// `overflow`, which several cursors may share.
  ByteView take(Bytes& overflow) {
    const auto size = static_cast<int64_t>(head().record_bytes());
    if (size > buffer_bytes_) {
      overflow.resize(size);
      file_.read_at(left_.begin, overflow);
    }
    const ByteView record = size > buffer_bytes_ ? ByteView(overflow) : fetch(size);
    left_.begin += size;
    return record;
  }

 private:
  ByteView fetch(int64_t size) {
    if (left_.begin + size > buffer_start_ + std::ssize(buffer_)) {
      buffer_start_ = left_.begin;
      buffer_.resize(std::min(std::max(size, buffer_bytes_), left_.size()));
      file_.read_at(buffer_start_, buffer_);
    }
    return ByteView(buffer_).subspan(left_.begin - buffer_start_, size);
  }

  const File& file_;
  Range left_;
  int64_t buffer_bytes_;
  int64_t buffer_start_ = 0;
  Bytes buffer_;
};

/// Calls `visit` with the records of all `runs`, in rising order of `key_of(head)`. Each run gets `buffer_bytes`.
template <typename Head, typename KeyOf, typename Visit>
void merge_runs(const File& file, const std::vector<Range>& runs, int64_t buffer_bytes, KeyOf key_of, Visit visit) {
  using Candidate = std::pair<decltype(key_of(Head())), size_t>;  // a run's next key, and the run
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  std::vector<RunCursor<Head>> cursors;
  const auto offer = [&](size_t run) {
    if (!cursors[run].done()) candidates.emplace(key_of(cursors[run].head()), run);
  };
  for (const Range& run : runs) {
    cursors.emplace_back(file, run, buffer_bytes);
    offer(cursors.size() - 1);
  }
  Bytes overflow;
  while (!candidates.empty()) {
    const size_t run = candidates.top().second;
    candidates.pop();
    visit(cursors[run].take(overflow));
    offer(run);
  }
}

}  // namespace convoy
