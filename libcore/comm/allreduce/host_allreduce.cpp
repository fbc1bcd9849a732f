#include "comm/allreduce/host_allreduce.h"

#include <algorithm>

#include "base/error.h"
#include "base/shape.h"
#include "base/vector_clones.h"

namespace convoy {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kPageBytes = 4096;

// A chunk and a rank's two trays fit in a core's own cache. With many ranks the chunk grows, so that each slice is
// still long enough to stream.
constexpr int64_t kChunkBytes = 128 << 10;
constexpr int64_t kThinnestSliceBytes = 4096;

// Up to this size, reading all the other ranks' values costs less than a second barrier.
constexpr size_t kMostBytesReadWhole = 8192;

int64_t tray_bytes_for(int size) { return round_up(std::max(kChunkBytes, size * kThinnestSliceBytes), kPageBytes); }

/// The start and the length of the part of `count` values that `rank` sums. No two parts share a cache line.
template <typename Value>
std::pair<size_t, size_t> slice_of_chunk(size_t count, int rank, int size) {
  const Range slice = Range{0, static_cast<int64_t>(count)}.part(rank, size, kCacheLineBytes / int64_t{sizeof(Value)});
  return {slice.begin, slice.size()};
}

template <typename Value>
struct [[gnu::packed, gnu::may_alias]] LooseVector {
  Value lanes [[gnu::vector_size(32)]];
};

/// Sets `sums`, and `copy` unless it is null, to the sum of the arrays in their order. An output may be one of the
/// terms.
template <typename Value>
void add_in_vectors(std::span<const void* const> terms, std::span<Value> sums, Value* copy) {
  using Vector = LooseVector<Value>;
  constexpr size_t kLanes = sizeof(Vector) / sizeof(Value);
  const auto term = [&](size_t rank) { return static_cast<const Value*>(terms[rank]); };
  size_t at = 0;
  for (; at + 2 * kLanes <= sums.size(); at += 2 * kLanes) {
    const auto* next = reinterpret_cast<const Vector*>(term(0) + at);
    auto low = next[0].lanes;
    auto high = next[1].lanes;
    for (size_t rank = 1; rank < terms.size(); ++rank) {
      next = reinterpret_cast<const Vector*>(term(rank) + at);
      low += next[0].lanes;
      high += next[1].lanes;
    }
    for (Value* output : {sums.data(), copy}) {
      if (output == nullptr) continue;
      reinterpret_cast<Vector*>(output + at)[0].lanes = low;
      reinterpret_cast<Vector*>(output + at)[1].lanes = high;
    }
  }
  for (; at < sums.size(); ++at) {
    Value total = term(0)[at];
    for (size_t rank = 1; rank < terms.size(); ++rank) total += term(rank)[at];
    sums[at] = total;
    if (copy != nullptr) copy[at] = total;
  }
}

CONVOY_VECTOR_CLONES void add_terms(std::span<const void* const> terms, std::span<float> sums, float* copy) {
  add_in_vectors(terms, sums, copy);
}

CONVOY_VECTOR_CLONES void add_terms(std::span<const void* const> terms, std::span<double> sums, double* copy) {
  add_in_vectors(terms, sums, copy);
}

/// On some AMD processors, glibc's memmove is several times slower between arrays that are aligned differently.
template <typename Value>
void copy_values(const Value* source, size_t count, Value* destination) {
  const void* term = source;
  add_terms({&term, 1}, std::span(destination, count), nullptr);
}

}  // namespace

// A rank's part holds two trays and room for the barrier. Only rank 0's room is used.
size_t HostAllreduce::bytes_per_rank(int size) {
  return 2 * tray_bytes_for(size) + round_up(static_cast<int64_t>(HostBarrier::bytes_for(size)), kPageBytes);
}

HostAllreduce::HostAllreduce(std::span<std::byte> block, int rank, int size, Waiting waiting)
    : block_(block.data()),
      rank_(rank),
      size_(size),
      tray_bytes_(tray_bytes_for(size)),
      part_bytes_(bytes_per_rank(size)),
      barrier_(block_ + 2 * tray_bytes_, rank, size, std::move(waiting)),
      terms_(size) {
  ensure(block.size() >= size * part_bytes_, "the shared block is too small for its ranks");
}

// Turns alternate between two trays. A rank that begins a turn has met all other ranks at the last turn's barrier, so
// they have finished with the tray of the turn before that. A turn therefore needs no barrier at its end.
template <typename Value>
Value* HostAllreduce::tray(int rank) const {
  return reinterpret_cast<Value*>(block_ + rank * part_bytes_ + turn_ % 2 * tray_bytes_);
}

template <typename Value>
void HostAllreduce::sum_whole(std::span<const Value> values, std::span<Value> sums) {
  copy_values(values.data(), values.size(), tray<Value>(rank_));
  for (int rank = 0; rank < size_; ++rank) terms_[rank] = rank == rank_ ? values.data() : tray<Value>(rank);
  barrier_.wait();
  add_terms(terms_, sums, nullptr);
}

// A slice's sum replaces the next rank's term, whose cache lines this core has just fetched.
template <typename Value>
void HostAllreduce::reduce_scatter(std::span<const Value> values, std::span<Value> sums) {
  const auto [first, count] = slice_of_chunk<Value>(values.size(), rank_, size_);
  copy_values(values.data(), first, tray<Value>(rank_));
  copy_values(values.data() + first + count, values.size() - first - count, tray<Value>(rank_) + first + count);
  for (int rank = 0; rank < size_; ++rank) terms_[rank] = (rank == rank_ ? values.data() : tray<Value>(rank)) + first;
  barrier_.wait();
  add_terms(terms_, sums.subspan(first, count), tray<Value>((rank_ + 1) % size_) + first);
}

template <typename Value>
void HostAllreduce::allgather(std::span<Value> sums) {
  barrier_.wait();
  // Each rank begins with a different slice, so that they do not all ask one core at once.
  for (int step = 1; step < size_; ++step) {
    const int owner = (rank_ + step) % size_;
    const auto [first, count] = slice_of_chunk<Value>(sums.size(), owner, size_);
    copy_values(tray<Value>((owner + 1) % size_) + first, count, sums.data() + first);
  }
}

template <typename Value>
void HostAllreduce::sum_array(std::span<const Value> values, std::span<Value> sums) {
  ensure(values.size() == sums.size(), "an array and its sum differ in length");
  if (size_ == 1) {
    if (values.data() != sums.data()) std::ranges::copy(values, sums.begin());
    return;
  }
  const size_t most = tray_bytes_ / sizeof(Value);
  for (size_t first = 0; first < values.size(); first += most, ++turn_) {
    const size_t count = std::min(most, values.size() - first);
    if (count * sizeof(Value) * (size_ - 1) <= kMostBytesReadWhole) {
      sum_whole(values.subspan(first, count), sums.subspan(first, count));
    } else {
      reduce_scatter(values.subspan(first, count), sums.subspan(first, count));
      allgather(sums.subspan(first, count));
    }
  }
}

void HostAllreduce::sum(std::span<const float> values, std::span<float> sums) { sum_array(values, sums); }

void HostAllreduce::sum(std::span<const double> values, std::span<double> sums) { sum_array(values, sums); }

template <typename Value>
void HostAllreduce::broadcast(std::span<Value> values) {
  const size_t most = tray_bytes_ / sizeof(Value);
  for (size_t first = 0; first < values.size() && size_ > 1; first += most, ++turn_) {
    const size_t count = std::min(most, values.size() - first);
    if (rank_ == 0) copy_values(&values[first], count, tray<Value>(0));
    barrier_.wait();
    if (rank_ > 0) copy_values(tray<Value>(0), count, &values[first]);
  }
}

template void HostAllreduce::broadcast(std::span<float> values);
template void HostAllreduce::broadcast(std::span<double> values);

}  // namespace convoy
