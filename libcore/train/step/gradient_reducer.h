#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/shape.h"
#include "comm/communicator.h"
#include "train/step/sync_settings.h"

namespace convoy {

/// The exchanges between ranks within a step. This base class exchanges nothing, and serves a rank that works alone. In
/// a subclass, each function that exchanges data is collective.
class GradientReducer {
 public:
  virtual ~GradientReducer() = default;

  /// Whether start_exchange() and finish_exchange() do anything in this step.
  virtual bool exchanges_gradients() const { return false; }

  /// Begins to sum a bucket over the ranks, and may return at once. Call it for each bucket except the last, once the
  /// bucket holds the sum over this rank's samples.
  virtual void start_exchange(float* /*gradient*/, Range /*bucket*/) {}

  /// Sums the last bucket, which ends with the StepScalars, and waits until every bucket is ready for the optimiser.
  virtual void finish_exchange(float* /*gradient*/, Range /*bucket*/) {}

  /// Replaces start_exchange() and finish_exchange() in a reproducible run. See TreeAllreduce::sum().
  virtual void exchange_in_order(std::span<const Range> /*terms*/, std::span<float* const> /*nodes*/,
                                 std::span<float> /*total*/) {}

  /// Appends the other ranks' bytes to `own`, in no fixed order.
  virtual void collect(Bytes& /*own*/) {}

  /// Sums batch norm's statistics over the ranks, in place.
  virtual void sum_statistics(std::span<double> /*statistics*/) {}

  /// Sets `value` on every rank to rank 0's value.
  virtual void agree_on(double& /*value*/) {}

  /// Stops using the gradient, after a step has failed on this rank alone.
  virtual void abandon() {}

  virtual SyncState state() { return {}; }
  virtual void restore(const SyncState& /*state*/) {}

  /// The bytes that this rank has sent so far.
  virtual int64_t bytes_sent() const { return 0; }
};

/// The least that a rank can send in an allreduce of `bytes`. Neither MPI nor NCCL says what it did send.
constexpr int64_t allreduce_bytes(int64_t bytes, int ranks) { return bytes * 2 / ranks * (ranks - 1); }

/// Collective. Makes a reducer that sums each gradient over all ranks, on channels of its own. `buckets` are the slices
/// that it will be given. `layout` must outlive the reducer.
std::unique_ptr<GradientReducer> make_allreduce_reducer(Communicator& ranks, const SyncSettings& settings,
                                                        const GradientLayout& layout, std::span<const Range> buckets);

}  // namespace convoy
