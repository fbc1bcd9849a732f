#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/shape.h"
#include "comm/allreduce/tree_allreduce.h"
#include "train/step/sync_settings.h"

namespace convoy {

/// The exchanges between ranks within a step. This base class exchanges nothing, and serves a rank that works alone. In
/// a subclass, each function that exchanges data is collective.
class GradientReducer {
 public:
  virtual ~GradientReducer() = default;

  /// Whether start_exchange() and sum_scalars() do anything in this step.
  virtual bool exchanges_gradients() const { return false; }

  /// Whether the ranks' gradients are added as one SumTree over the batch's leaves. If not, each rank has a tree over
  /// its own leaves, and hands over its total.
  virtual bool keeps_order() const { return false; }

  /// The slices of the flat gradient that `rank` updates, if the ranks divide the update. They must then divide the
  /// optimiser's state too.
  virtual std::optional<std::vector<Range>> slices_of(int /*rank*/) const { return std::nullopt; }

  /// Begins to sum a bucket over the ranks, and may return at once. `nodes` are this rank's flat gradients, in the
  /// host's memory; there is one unless it keeps_order(). The arguments must stay valid until finish_exchange().
  virtual void start_exchange(std::span<float* const> /*nodes*/, const TreeHolders& /*holders*/, Range /*bucket*/) {}

  /// Waits until the first node has the total of all that this rank updates.
  virtual void finish_exchange() {}

  /// Sums whole numbers over the ranks, in place. The order of the additions cannot matter.
  virtual void sum_scalars(std::span<double> /*scalars*/) {}

  /// Sums one batch-norm group's statistics over its own ranks, as sum_by_doubling().
  virtual void sum_group(Range /*ranks*/, const TreeHolders& /*holders*/, int64_t /*width*/,
                         std::vector<double>& /*nodes*/) {}

  /// Sums SyncBatchNorm::measured() over all ranks.
  virtual void sum_measured(const TreeHolders& /*holders*/, int64_t /*width*/, std::vector<float>& /*nodes*/) {}

  /// Appends the other ranks' bytes to `own`, in no fixed order.
  virtual void collect(Bytes& /*own*/) {}

  /// Begins to fetch the weights of a bucket that other ranks have updated, and may return at once. Buckets come in
  /// descending order. `weights` must stay valid until await_weights() has covered the bucket.
  virtual void start_gather(std::span<const ArrayRun> /*weights*/, Range /*bucket*/) {}

  /// Waits for the weights from offset `first` of the flat gradient on.
  virtual void await_weights(int64_t /*first*/) {}

  /// Stops using the gradient and the weights, after a step has failed on this rank alone.
  virtual void abandon() {}

  virtual SyncState state() { return {}; }
  virtual void restore(const SyncState& /*state*/) {}

  /// The bytes that this rank has sent so far.
  virtual int64_t bytes_sent() const { return 0; }
};

/// Up to this many values, a sum takes the fewest hops rather than the fewest bytes.
constexpr int64_t kMostValuesSummedWhole = 1 << 14;

/// The least that a rank can send in an allreduce of `bytes`. Neither MPI nor NCCL says what it did send.
constexpr int64_t allreduce_bytes(int64_t bytes, int ranks) { return bytes * 2 / ranks * (ranks - 1); }

/// Collective. Makes a reducer that sums each gradient over all ranks in whatever order is fastest, with compression if
/// the settings ask for it. `buckets` are the slices that it will be given. `layout` must outlive the reducer.
std::unique_ptr<GradientReducer> make_allreduce_reducer(Communicator& ranks, const SyncSettings& settings,
                                                        const GradientLayout& layout, std::span<const Range> buckets);

/// Collective. Makes a reducer that keeps_order(), for a gradient of `values`. With `divides`, the ranks divide the
/// update.
std::unique_ptr<GradientReducer> make_tree_reducer(Communicator& ranks, const SyncSettings& settings, int64_t values,
                                                   bool divides);

}  // namespace convoy
