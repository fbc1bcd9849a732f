#include "comm/host_allreduce.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/shape.h"
#include "base/vector_clones.h"

namespace convoy {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kPageBytes = 4096;

// A chunk and a rank's two trays fit in a core's own cache, unless so many ranks would then get slices too thin to
// stream.
constexpr int64_t kChunkBytes = 128 << 10;
constexpr int64_t kThinnestSliceBytes = 4096;

// Up to here, reading all the other ranks' values costs a rank less than a second wait.
constexpr size_t kMostBytesReadWhole = 8192;

int64_t tray_bytes_for(int size) { return round_up(std::max(kChunkBytes, size * kThinnestSliceBytes), kPageBytes); }

/// The start and the length of the part of `count` values that `rank` sums. No two share a cache line.
template <typename Value>
std::pair<size_t, size_t> slice_of_chunk(size_t count, int rank, int size) {
  const Range slice = Range{0, static_cast<int64_t>(count)}.part(rank, size, kCacheLineBytes / int64_t{sizeof(Value)});
  return {slice.begin, slice.size()};
}

/// Sums from `at`, `Count` registers at a time while so many remain, and returns where it stopped. An output may be
/// one of the terms.
template <typename Register, size_t Count, typename Value>
size_t add_registers(std::span<const void* const> terms, size_t at, std::span<Value> sums, Value* copy) {
  constexpr size_t kLanes = sizeof(Register) / sizeof(Value);  // NOLINT(bugprone-sizeof-expression)
  for (; at + Count * kLanes <= sums.size(); at += Count * kLanes) {
    std::array<Register, Count> total;
    for (size_t i = 0; i < Count; ++i)
      std::memcpy(&total[i], static_cast<const Value*>(terms[0]) + at + i * kLanes, sizeof(Register));
    for (const void* term : terms.subspan(1)) {
      for (size_t i = 0; i < Count; ++i) {
        Register next;
        std::memcpy(&next, static_cast<const Value*>(term) + at + i * kLanes, sizeof(Register));
        total[i] += next;
      }
    }
    for (size_t i = 0; i < Count; ++i) std::memcpy(&sums[at + i * kLanes], &total[i], sizeof(Register));
    if (copy == nullptr) continue;
    for (size_t i = 0; i < Count; ++i) std::memcpy(copy + at + i * kLanes, &total[i], sizeof(Register));
  }
  return at;
}

template <typename Vector, typename Value>
void add_in_vectors(std::span<const void* const> terms, std::span<Value> sums, Value* copy) {
  size_t at = add_registers<Vector, 4>(terms, 0, sums, copy);
  at = add_registers<Vector, 1>(terms, at, sums, copy);
  add_registers<Value, 1>(terms, at, sums, copy);
}

using FloatVector = float __attribute__((vector_size(32)));
using DoubleVector = double __attribute__((vector_size(32)));

/// Sets `sums`, and `copy` unless it is null, to the sum of the arrays in their order.
CONVOY_VECTOR_CLONES void add_terms(std::span<const void* const> terms, std::span<float> sums, float* copy) {
  add_in_vectors<FloatVector>(terms, sums, copy);
}

CONVOY_VECTOR_CLONES void add_terms(std::span<const void* const> terms, std::span<double> sums, double* copy) {
  add_in_vectors<DoubleVector>(terms, sums, copy);
}

}  // namespace

// A part is two trays and room for the barrier, which is in rank 0's.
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

// Turns take the two trays alternately. A rank that begins a turn has met all the others in the last one, so they have
// finished with the one before, and no wait is needed at a turn's end.
template <typename Value>
Value* HostAllreduce::tray(int rank) const {
  return reinterpret_cast<Value*>(block_ + rank * part_bytes_ + turn_ % 2 * tray_bytes_);
}

template <typename Value>
void HostAllreduce::sum_whole(std::span<const Value> values, std::span<Value> sums) {
  std::ranges::copy(values, tray<Value>(rank_));
  for (int rank = 0; rank < size_; ++rank) terms_[rank] = rank == rank_ ? values.data() : tray<Value>(rank);
  barrier_.wait();
  add_terms(terms_, sums, nullptr);
}

// A slice's sum replaces the next rank's term, whose cache lines this core has just fetched.
template <typename Value>
void HostAllreduce::reduce_scatter(std::span<const Value> values, std::span<Value> sums) {
  const auto [first, count] = slice_of_chunk<Value>(values.size(), rank_, size_);
  std::copy_n(values.data(), first, tray<Value>(rank_));
  std::copy_n(values.data() + first + count, values.size() - first - count, tray<Value>(rank_) + first + count);
  for (int rank = 0; rank < size_; ++rank) terms_[rank] = (rank == rank_ ? values.data() : tray<Value>(rank)) + first;
  barrier_.wait();
  add_terms(terms_, sums.subspan(first, count), tray<Value>((rank_ + 1) % size_) + first);
}

template <typename Value>
void HostAllreduce::allgather(std::span<Value> sums) {
  barrier_.wait();
  // Each begins with another slice, so that they do not all ask one core at once.
  for (int step = 1; step < size_; ++step) {
    const int owner = (rank_ + step) % size_;
    const auto [first, count] = slice_of_chunk<Value>(sums.size(), owner, size_);
    std::copy_n(tray<Value>((owner + 1) % size_) + first, count, sums.data() + first);
  }
}

template <typename Value>
void HostAllreduce::sum_array(std::span<const Value> values, std::span<Value> sums) {
  ensure(values.size() == sums.size(), "an array and its sum differ in length");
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

void HostAllreduce::broadcast(std::span<std::byte> bytes) {
  for (size_t first = 0; first < bytes.size() && size_ > 1; first += tray_bytes_, ++turn_) {
    const std::span<std::byte> chunk = bytes.subspan(first, std::min(tray_bytes_, bytes.size() - first));
    if (rank_ == 0) std::ranges::copy(chunk, tray<std::byte>(0));
    barrier_.wait();
    if (rank_ > 0) std::copy_n(tray<std::byte>(0), chunk.size(), chunk.begin());
  }
}

}  // namespace convoy
