#include "eval/line_sorter.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace convoy {
namespace {

constexpr size_t kWrittenAtOnce = size_t{1} << 20;

/// Starts a record.
struct LineHeader {
  int64_t key;
  int64_t line_bytes;
};
constexpr int64_t kLineHeaderBytes = sizeof(LineHeader);

int64_t record_bytes(const std::byte* record) { return kLineHeaderBytes + load<LineHeader>(record).line_bytes; }

void visit_in_order(ByteView records, FunctionRef<void(ByteView)> visit_record) {
  std::vector<std::pair<int64_t, int64_t>> starts;  // (key, the record's offset)
  for (int64_t start = 0; start < std::ssize(records); start += record_bytes(&records[start]))
    starts.emplace_back(load<LineHeader>(&records[start]).key, start);
  std::ranges::sort(starts);
  for (const auto& [key, start] : starts) visit_record(records.subspan(start, record_bytes(&records[start])));
}

/// Joins small writes into large ones.
class JoinedWrites {
 public:
  explicit JoinedWrites(FunctionRef<void(ByteView)> write) : write_(write) {}

  void add(ByteView bytes) {
    append(waiting_, bytes);
    if (waiting_.size() >= kWrittenAtOnce) flush();
  }

  void flush() {
    write_(waiting_);
    waiting_.clear();
  }

 private:
  FunctionRef<void(ByteView)> write_;
  Bytes waiting_;
};

/// Reads the records of one run in turn.
class RunCursor {
 public:
  RunCursor(const File& file, Range run, int64_t buffer_bytes)
      : file_(&file), left_(run), buffer_bytes_(buffer_bytes) {}

  bool at_end() const { return left_.empty(); }
  int64_t key() { return load<LineHeader>(peek(kLineHeaderBytes).data()).key; }

  /// Returns the next record, which is valid until the next call.
  ByteView take() {
    const ByteView record = peek(record_bytes(peek(kLineHeaderBytes).data()));
    left_.begin += std::ssize(record);
    return record;
  }

 private:
  ByteView peek(int64_t size) {
    if (left_.begin + size > buffer_start_ + std::ssize(buffer_)) {
      buffer_start_ = left_.begin;
      buffer_ = file_->read_at(buffer_start_, std::min(left_.size(), std::max(size, buffer_bytes_)));
    }
    return ByteView(buffer_).subspan(left_.begin - buffer_start_, size);
  }

  const File* file_;
  Range left_;
  int64_t buffer_bytes_;
  int64_t buffer_start_ = 0;
  Bytes buffer_;
};

}  // namespace

void append_keyed_line(Bytes& records, int64_t key, std::string_view line) {
  append_value(records, LineHeader{key, std::ssize(line)});
  append(records, bytes_of(line));
}

void LineSorter::add(ByteView records) {
  if (!records_.empty() && std::ssize(records_) + std::ssize(records) > run_bytes_) spill();
  records_.reserve(run_bytes_);
  append(records_, records);
}

void LineSorter::spill() {
  if (!spilled_) spilled_ = File::temporary();
  const auto write = [&](ByteView bytes) { spilled_->write(bytes); };
  JoinedWrites writes(write);
  visit_in_order(records_, [&](ByteView record) { writes.add(record); });
  writes.flush();
  const int64_t start = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({start, start + std::ssize(records_)});
  records_.clear();
}

void LineSorter::merge_runs(FunctionRef<void(ByteView)> visit_record) {
  using Head = std::pair<int64_t, size_t>;  // a run's next key, and the run
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<RunCursor> cursors;
  for (const Range run : runs_) {
    cursors.emplace_back(*spilled_, run, run_bytes_ / std::ssize(runs_));
    if (!run.empty()) heads.emplace(cursors.back().key(), cursors.size() - 1);
  }
  while (!heads.empty()) {
    const size_t run = heads.top().second;
    heads.pop();
    visit_record(cursors[run].take());
    if (!cursors[run].at_end()) heads.emplace(cursors[run].key(), run);
  }
}

void LineSorter::drain(FunctionRef<void(ByteView)> write) {
  JoinedWrites writes(write);
  const auto write_line = [&](ByteView record) { writes.add(record.subspan(kLineHeaderBytes)); };
  if (runs_.empty()) {
    visit_in_order(records_, write_line);
  } else {
    spill();
    records_ = Bytes();
    merge_runs(write_line);
  }
  writes.flush();
}

}  // namespace convoy
