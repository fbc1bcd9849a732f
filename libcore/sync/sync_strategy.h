#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/shape.h"
#include "comm/communicator.h"

namespace convoy {

/// What the replicas of a model exchange, and when. How the bytes move is the Communicator's business.
class SyncStrategy {
 public:
  virtual ~SyncStrategy() = default;

  /// Whether exchange() does anything. If not, the gradient need not be cut into buckets.
  virtual bool exchanges_gradients() const = 0;

  /// Collective. Called for each bucket in turn, once it holds the sum over this rank's samples. Leaves there what the
  /// optimiser is to use.
  virtual void exchange(std::span<float> bucket) = 0;

  /// Collective. In place of that, for a reproducible run. See TreeAllreduce::sum().
  virtual void exchange_in_order(std::span<const Range> terms, std::span<float* const> nodes,
                                 std::span<float> total) = 0;

  /// Collective. Sums batch norm's statistics over the ranks, in place.
  virtual void sum_statistics(std::span<double> statistics) = 0;

  /// By this rank, so far.
  virtual int64_t bytes_sent() const = 0;
};

/// The least that a rank can send in an allreduce of `bytes`. Neither MPI nor NCCL says what it did send.
constexpr int64_t allreduce_bytes(int64_t bytes, int ranks) { return bytes * 2 / ranks * (ranks - 1); }

/// Collective. Sums every gradient over all ranks, on channels of its own, so the result is that of one rank.
std::unique_ptr<SyncStrategy> make_allreduce_sync(Communicator& ranks);

}  // namespace convoy
