#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/names.h"
#include "comm/communicator.h"

namespace convoy {

/// The allreduce algorithm between hosts. WideRing sends larger pieces than Ring, which suits an interconnect with
/// RDMA.
enum class AllreduceAlgorithm : uint8_t { Mpi, Halving, Ring, WideRing };
constexpr EnumNames<AllreduceAlgorithm, 4> kSumMethodNames{{"mpi", "halving", "ring", "wide-ring"}};

/// The fastest methods for arrays of about one size.
struct SumChoice {
  AllreduceAlgorithm best = AllreduceAlgorithm::Halving;
  AllreduceAlgorithm own = AllreduceAlgorithm::Halving;  ///< the fastest method other than Mpi
  double seconds = 0;
};

/// Chooses a method without timing, for a P2PAllreduce of `members` ranks.
SumChoice choose_sum_by_rule(int64_t bytes, int members);

/// Times the methods against each other, once for each power of two of the array's size.
class AllreduceTuner {
 public:
  using Sum = FunctionRef<void(AllreduceAlgorithm, std::span<float>)>;

  /// The measured time of AllreduceAlgorithm::Mpi is multiplied by `handicap`.
  AllreduceTuner(Communicator& ranks, int members, double handicap)
      : ranks_(ranks), members_(members), handicap_(handicap) {}

  /// Collective. Returns the same choice on every rank.
  const SumChoice& choose(int64_t bytes, Sum sum);

 private:
  struct Candidate {
    AllreduceAlgorithm method;
    double seconds;
  };

  SumChoice time_candidates(int64_t bytes, Sum sum);
  double handicap_of(AllreduceAlgorithm method, int64_t bytes) const;
  void time_round(std::vector<Candidate>& candidates, std::span<float> zeros, int64_t calls, bool forgets_earlier,
                  Sum sum);

  Communicator& ranks_;
  int members_;
  double handicap_;
  std::map<int64_t, SumChoice> choices_;  // by the size that was timed
};

}  // namespace convoy
