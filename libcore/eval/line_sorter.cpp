#include "eval/line_sorter.h"

#include <algorithm>
#include <utility>

#include "base/io/sorted_runs.h"

namespace convoy {
namespace {

constexpr size_t kWrittenAtOnce = size_t{1} << 20;

/// Starts a record.
struct LineHeader {
  int64_t key;
  int64_t line_bytes;

  size_t record_bytes() const { return sizeof(LineHeader) + line_bytes; }
};

void visit_in_order(ByteView records, FunctionRef<void(ByteView)> visit_record) {
  const auto header_at = [&](size_t start) { return load<LineHeader>(&records[start]); };
  std::vector<std::pair<int64_t, size_t>> starts;  // (key, the record's offset)
  for (size_t start = 0; start < records.size(); start += header_at(start).record_bytes())
    starts.emplace_back(header_at(start).key, start);
  std::ranges::sort(starts);
  for (const auto& [key, start] : starts) visit_record(records.subspan(start, header_at(start).record_bytes()));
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

void LineSorter::drain(FunctionRef<void(ByteView)> write) {
  JoinedWrites writes(write);
  const auto write_line = [&](ByteView record) { writes.add(record.subspan(sizeof(LineHeader))); };
  if (runs_.empty()) {
    visit_in_order(records_, write_line);
  } else {
    spill();
    records_ = Bytes();
    const auto key_of = [](const LineHeader& header) { return header.key; };
    merge_runs<LineHeader>(*spilled_, runs_, run_bytes_ / std::ssize(runs_), key_of, write_line);
  }
  writes.flush();
}

}  // namespace convoy
