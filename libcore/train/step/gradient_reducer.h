#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/shape.h"
#include "comm/communicator.h"
#include "train/step/sync_settings.h"

namespace convoy {

/// What the replicas of a model exchange within a step. How the bytes move is the Communicator's business. As it is, it
/// exchanges nothing. Whatever does exchange something is collective.
class GradientReducer {
 public:
  virtual ~GradientReducer() = default;

  /// Whether the next two do anything in this step.
  virtual bool exchanges_gradients() const { return false; }

  /// For each bucket but the last, once it holds the sum over this rank's samples. It may return at once.
  virtual void start_exchange(float* /*gradient*/, Range /*bucket*/) {}

  /// For the last, which ends with the tally. All of them then hold what the optimiser is to use.
  virtual void finish_exchange(float* /*gradient*/, Range /*bucket*/) {}

  /// In place of those, for a reproducible run. See TreeAllreduce::sum().
  virtual void exchange_in_order(std::span<const Range> /*terms*/, std::span<float* const> /*nodes*/,
                                 std::span<float> /*total*/) {}

  /// Appends the other ranks' bytes, in no fixed order.
  virtual void collect(Bytes& /*own*/) {}

  /// Sums batch norm's statistics over the ranks, in place.
  virtual void sum_statistics(std::span<double> /*statistics*/) {}

  /// Gives every rank rank 0's.
  virtual void agree_on(double& /*value*/) {}

  /// Lets go of a gradient whose step has failed on this rank alone.
  virtual void abandon() {}

  virtual SyncState state() { return {}; }
  virtual void restore(const SyncState& /*state*/) {}

  /// By this rank, so far.
  virtual int64_t bytes_sent() const { return 0; }
};

/// The least that a rank can send in an allreduce of `bytes`. Neither MPI nor NCCL says what it did send.
constexpr int64_t allreduce_bytes(int64_t bytes, int ranks) { return bytes * 2 / ranks * (ranks - 1); }

/// Collective. Sums every gradient over all ranks, on channels of its own, so the result is that of one rank. `buckets`
/// are the parts that it will be given, and `layout` must outlive it.
std::unique_ptr<GradientReducer> make_allreduce_reducer(Communicator& ranks, const SyncSettings& settings,
                                                        const GradientLayout& layout, std::span<const Range> buckets);

}  // namespace convoy
