#pragma once

#include <memory>
#include <optional>
#include <string>

#include "comm/allreduce/allreduce_tuner.h"
#include "comm/allreduce/p2p_allreduce.h"
#include "comm/allreduce/shared_sums.h"

namespace convoy {

struct AllreduceSettings {
  std::optional<AllreduceAlgorithm> method;  ///< forces one method, between all ranks and without shared memory
  bool may_time = true;                      ///< if false, a fixed rule picks methods, so every job rounds alike
  bool shares_core = false;  ///< the sum shares a core with computation, which MPI's spinning would slow
};

/// Sums arrays over all ranks, on a duplicate of the communicator. The ranks of a host first add their arrays in shared
/// memory. One rank of each host then exchanges the result with the other hosts, by the fastest method for its size.
///
/// Every call is collective, as Communicator::allreduce_sum() is, and every rank gets the same bits.
class Allreduce {
 public:
  static constexpr const char* kMemory = "shared memory";
  static constexpr const char* kMessages = "MPI";
  static constexpr const char* kMemoryAndMessages = "shared memory and MPI";

  /// All ranks use rank 0's settings.
  explicit Allreduce(Communicator& ranks, const AllreduceSettings& settings = {});

  int ranks() const { return channel_->size(); }
  bool spans_hosts() const { return spans_hosts_; }

  /// Returns kMemory, kMessages or kMemoryAndMessages.
  std::string link() const;

  /// Chooses the method for an array of `bytes`, or returns nothing if no message is needed. The first call for a size
  /// may be slow, because it times the methods. Without this call, the first sum of that size does the timing.
  std::optional<AllreduceAlgorithm> prepare(int64_t bytes);

  /// `values` and `sums` may be the same array.
  void sum(std::span<const float> values, std::span<float> sums);
  void sum(std::span<double> values);

  /// Sums in place, and rounds to `wire` the values sent between hosts; see RoundedReduceBuffer. If the job has one
  /// host, the values sent between ranks are rounded.
  void sum_rounded(std::span<float> values, DType wire, std::span<float> residual);

 private:
  bool needs_messages() const { return ranks() > 1 && (spans_hosts_ || !shared_); }
  SumChoice choose(int64_t bytes);

  template <typename Value>
  void sum_by(AllreduceAlgorithm method, std::span<const Value> values, std::span<Value> sums);

  /// `array` is a view of `sums`.
  template <typename Value>
  void sum_by_hosts(AllreduceAlgorithm method, std::span<const Value> values, std::span<Value> sums,
                    ReduceBuffer& array);

  std::unique_ptr<Communicator> channel_;
  AllreduceSettings settings_;
  bool spans_hosts_ = false;
  std::optional<SharedSums> shared_;  // set on all ranks or on none
  int members_ = 1;                   // how many ranks take part in p2p_
  std::optional<P2PAllreduce> p2p_;   // set only on the ranks that take part
  std::optional<AllreduceTuner> tuner_;
};

}  // namespace convoy
