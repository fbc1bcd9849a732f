#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "comm/allreduce/host_barrier.h"

namespace convoy {

/// Sums arrays over ranks that share a block of memory. Every element is added in the order of the ranks, so its bits
/// depend on neither the rank, nor the array's length, nor timing. Each rank has an object of its own.
///
/// A long array goes in chunks that stay in the caches. Each rank sums one slice of a chunk, and then collects the
/// others' slices. A short array is summed whole by every rank, which saves a wait.
class HostAllreduce {
 public:
  /// The block is `size` parts of this many bytes, whole pages. A rank's part is best placed near its core.
  static size_t bytes_per_rank(int size);

  /// `block` begins on a cache line, is all zeros until the first rank sums, and outlives this.
  HostAllreduce(std::span<std::byte> block, int rank, int size, Waiting waiting);

  /// Collective, as Communicator::allreduce_sum() is. The two may be the same array.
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

  /// Where `rank` puts what it hands over in this turn.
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
