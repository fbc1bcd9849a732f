#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "comm/allreduce/host_barrier.h"

namespace convoy {

/// Sums arrays over ranks that share a block of memory. Every element is added in rank order, so the sum's bits do not
/// depend on the rank, the array's length or timing. Each rank has an object of its own.
///
/// A long array is summed in chunks that fit the cache, each by a reduce-scatter and an all-gather. Every rank sums a
/// short array whole, which saves a barrier.
class HostAllreduce {
 public:
  /// The size of each rank's part of the shared block, in whole pages. A part is best placed near its rank's core.
  static size_t bytes_per_rank(int size);

  /// `block` must begin on a cache line, be all zeros before any rank sums, and outlive this object.
  HostAllreduce(std::span<std::byte> block, int rank, int size, Waiting waiting);

  /// Collective, as Communicator::allreduce_sum() is. `values` and `sums` may be the same array.
  void sum(std::span<const float> values, std::span<float> sums);
  void sum(std::span<const double> values, std::span<double> sums);

  /// Collective. Copies rank 0's floats or doubles to the others.
  template <typename Value>
  void broadcast(std::span<Value> values);

 private:
  template <typename Value>
  void sum_array(std::span<const Value> values, std::span<Value> sums);
  template <typename Value>
  void sum_whole(std::span<const Value> values, std::span<Value> sums);
  template <typename Value>
  void reduce_scatter(std::span<const Value> values, std::span<Value> sums);
  template <typename Value>
  void allgather(std::span<Value> sums);

  /// The shared buffer through which `rank` passes its values to the other ranks in this turn.
  template <typename Value>
  Value* tray(int rank) const;

  std::byte* block_;
  int rank_;
  int size_;
  size_t tray_bytes_;
  size_t part_bytes_;
  HostBarrier barrier_;
  size_t turn_ = 0;
  std::vector<const void*> terms_;  // by rank
};

}  // namespace convoy
