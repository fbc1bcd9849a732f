#pragma once

#include <memory>
#include <optional>
#include <string>

#include "comm/allreduce/allreduce_tuner.h"
#include "comm/allreduce/p2p_allreduce.h"
#include "comm/allreduce/shared_sums.h"

namespace convoy {

struct AllreduceSettings {
  std::optional<SumMethod> method;  ///< for every sum, between all the ranks and without shared memory
  bool may_time = true;             ///< else methods are chosen by rule, so that every job rounds alike
  bool shares_core = false;         ///< with work that MPI's own sum, which spins, would hold up
};

/// Sums arrays over all ranks as fast as it can, on a channel of its own. The ranks of a host add theirs up in shared
/// memory, and one of them exchanges the result with the other hosts, by the method that proves quickest for its size.
///
/// Every call is collective, as Communicator::allreduce_sum() is, and every rank gets the same bits.
class Allreduce {
 public:
  static constexpr const char* kMemory = "shared memory";
  static constexpr const char* kMessages = "MPI";
  static constexpr const char* kMemoryAndMessages = "shared memory and MPI";

  /// Rank 0's settings count.
  explicit Allreduce(Communicator& ranks, const AllreduceSettings& settings = {});

  int ranks() const { return channel_->size(); }
  bool spans_hosts() const { return spans_hosts_; }

  /// One of the three above.
  std::string link() const;

  /// The method for so many bytes, or nothing if no message is needed. The first call for a size may take some time to
  /// choose, as may else the first sum.
  std::optional<SumMethod> prepare(int64_t bytes);

  /// The two may be the same array.
  void sum(std::span<const float> values, std::span<float> sums);
  void sum(std::span<double> values);

  /// In place, with what crosses between hosts rounded to `wire`; see RoundedReduceBuffer. On one host it is what
  /// passes between ranks.
  void sum_rounded(std::span<float> values, DType wire, std::span<float> residual);

 private:
  bool needs_messages() const { return ranks() > 1 && (spans_hosts_ || !shared_); }
  SumChoice choose(int64_t bytes);

  template <typename Value>
  void sum_by(SumMethod method, std::span<const Value> values, std::span<Value> sums);

  /// `array` is a view of `sums`.
  template <typename Value>
  void sum_by_hosts(SumMethod method, std::span<const Value> values, std::span<Value> sums, ReduceBuffer& array);

  std::unique_ptr<Communicator> channel_;
  AllreduceSettings settings_;
  bool spans_hosts_ = false;
  std::optional<SharedSums> shared_;  // on all ranks or on none
  int members_ = 1;                   // of the relay
  std::optional<P2PAllreduce> p2p_;   // on a rank that is one of them
  std::optional<AllreduceTuner> tuner_;
};

}  // namespace convoy
