#include "ingest/output/shuffler.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/sorted_runs.h"

namespace convoy {
namespace {

constexpr size_t kSpillBufferBytes = size_t{1} << 20;
constexpr int64_t kLeastRunBufferBytes = 4096;

/// A record is this head, then the target, the id, and each input after its uint32 size.
struct RecordHead {
  int64_t source;
  double weight;
  uint32_t target_bytes;
  uint32_t id_bytes;
  uint32_t input_bytes;
  uint32_t group;

  size_t record_bytes() const { return sizeof(RecordHead) + target_bytes + id_bytes + input_bytes; }
};

Sample sample_in(const std::byte* record) {
  const auto head = load<RecordHead>(record);
  const ByteView rest(record + sizeof(RecordHead), head.record_bytes() - sizeof(RecordHead));
  Sample sample{.source = head.source,
                .id = text_of(rest.subspan(head.target_bytes, head.id_bytes)),
                .target = rest.first(head.target_bytes),
                .weight = head.weight,
                .group = head.group};
  ByteView inputs = rest.last(head.input_bytes);
  for (size_t i = 0; !inputs.empty(); ++i) {
    sample.inputs[i] = inputs.subspan(4, load<uint32_t>(inputs.data()));
    inputs = inputs.subspan(4 + sample.inputs[i].size());
  }
  return sample;
}

}  // namespace

Shuffler::Shuffler(std::optional<RandomKey> key, Path scratch, int64_t memory_bytes)
    : key_(key), scratch_(std::move(scratch)), memory_bytes_(memory_bytes) {
  filling_.reserve(memory_bytes / 2);
  spilling_.reserve(memory_bytes / 2);
}

void Shuffler::Run::reserve(int64_t bytes) {
  records.reserve(bytes);  // pages cost nothing until they are touched, and growing would hold two copies
  const auto address = reinterpret_cast<intptr_t>(records.data());
  const int64_t to_page = round_up(address, getpagesize()) - address;
  // Small pages would cost a fault each, and a miss in the TLB for each sample that is taken in sorted order.
  if (to_page < bytes) madvise(records.data() + to_page, bytes - to_page, MADV_HUGEPAGE);
}

/// Random keys fall evenly into buckets by their top bits, which leaves only a few in each to compare.
void Shuffler::Run::sort_entries() {
  constexpr int kMostBits = 18;
  const int bits = std::min(kMostBits, static_cast<int>(std::bit_width(entries.size() | 1)));
  const auto bucket = [&](const Entry& entry) { return entry.key >> (64 - bits); };
  std::vector<uint32_t> starts((size_t{1} << bits) + 1);
  for (const Entry& entry : entries) ++starts[bucket(entry)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Entry> sorted(entries.size());
  for (size_t i = entries.size(); i-- > 0;) sorted[--starts[bucket(entries[i])]] = entries[i];
  const auto is_before = [](const Entry& left, const Entry& right) { return left.key < right.key; };
  for (size_t i = 0; i + 1 < starts.size(); ++i)
    std::sort(sorted.begin() + starts[i], sorted.begin() + starts[i + 1], is_before);
  entries = std::move(sorted);
}

void Shuffler::Run::visit_sorted(FunctionRef<void(const std::byte*)> visit) {
  constexpr size_t kAhead = 12;
  sort_entries();
  for (size_t i = 0; i < entries.size(); ++i) {
    // Sorted entries point all over memory, and waiting for each small record would take longer than writing it.
    const size_t coming = entries[std::min(i + kAhead, entries.size() - 1)].offset;
    for (const size_t skip : {0, 64, 128}) __builtin_prefetch(&records[std::min(coming + skip, records.size() - 1)]);
    visit(&records[entries[i].offset]);
  }
}

void Shuffler::add(const Sample& sample) {
  const auto inputs = std::span(sample.inputs).first(sample.input_count());
  size_t input_bytes = 0;
  for (const ByteView input : inputs) input_bytes += 4 + input.size();
  if (input_bytes + sample.target.size() > kMaxSampleBytes + (1 << 20))
    throw Error("the fields of a sample take more than the limit of 1 GiB", "leave some out, or make them smaller");
  const RecordHead head{sample.source,
                        sample.weight,
                        static_cast<uint32_t>(sample.target.size()),
                        static_cast<uint32_t>(sample.id.size()),
                        static_cast<uint32_t>(input_bytes),
                        sample.group};
  const size_t needed = filling_.records.size() + head.record_bytes() + filling_.entries.size() * sizeof(Entry);
  if (needed > static_cast<size_t>(memory_bytes_ / 2) && !filling_.entries.empty()) spill();

  const size_t offset = filling_.records.size();
  filling_.entries.push_back({order(sample.source), offset});
  for (const ByteView part : {bytes_of_value(head), sample.target, bytes_of(sample.id)}) append(filling_.records, part);
  for (const ByteView input : inputs) {
    append_value(filling_.records, static_cast<uint32_t>(input.size()));
    append(filling_.records, input);
  }
  content_hash_ = hash_bytes(ByteView(filling_.records).subspan(offset), content_hash_);
  ++samples_;
  bytes_ += static_cast<int64_t>(head.record_bytes());
}

bool Shuffler::all_of(FunctionRef<bool(const Sample&)> holds) const {
  const auto holds_at = [&](const Entry& entry) { return holds(sample_in(&filling_.records[entry.offset])); };
  if (!std::ranges::all_of(filling_.entries, holds_at)) return false;
  if (!spilled_) return true;
  finish_spill();
  Bytes overflow;
  for (RunCursor<RecordHead> cursor(*spilled_, {0, runs_.back().end}, kSpillBufferBytes); !cursor.done();) {
    if (!holds(sample_in(cursor.take(overflow).data()))) return false;
  }
  return true;
}

void Shuffler::spill() {
  if (!spilled_) spilled_ = File::temporary(scratch_);
  finish_spill();
  std::swap(filling_, spilling_);
  filling_.records.clear();
  filling_.entries.clear();
  const int64_t start = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({start, start + std::ssize(spilling_.records)});
  spill_ = std::async(std::launch::async, [this] {
    Bytes buffer;
    spilling_.visit_sorted([&](const std::byte* record) {
      append(buffer, ByteView(record, load<RecordHead>(record).record_bytes()));
      if (buffer.size() < kSpillBufferBytes) return;
      spilled_->write(buffer);
      buffer.clear();
    });
    spilled_->write(buffer);
  });
  if (std::ssize(spilling_.records) <= memory_bytes_ / 2) return;
  // A very large sample is written at once, so that only one is held.
  finish_spill();
  spilling_ = {};
  spilling_.reserve(memory_bytes_ / 2);
}

void Shuffler::finish_spill() const {
  if (spill_.valid()) spill_.get();
}

void Shuffler::drain(FunctionRef<void(const Sample&)> sink) {
  if (!spilled_) {
    filling_.visit_sorted([&](const std::byte* record) { sink(sample_in(record)); });
    return;
  }
  spill();
  finish_spill();
  filling_ = {};
  spilling_ = {};
  const int64_t buffer_bytes =
      std::clamp<int64_t>(memory_bytes_ / std::ssize(runs_), kLeastRunBufferBytes, kSpillBufferBytes);
  const auto key_of = [&](const RecordHead& head) { return order(head.source); };
  merge_runs<RecordHead>(*spilled_, runs_, buffer_bytes, key_of,
                         [&](ByteView record) { sink(sample_in(record.data())); });
}

}  // namespace convoy
