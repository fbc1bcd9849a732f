#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/names.h"
#include "comm/communicator.h"

namespace convoy {

/// How a sum crosses between hosts. The wide ring's pieces suit a network that copies without the processor.
enum class SumMethod : uint8_t { Mpi, Halving, Ring, WideRing };
constexpr EnumNames<SumMethod, 4> kSumMethodNames{{"mpi", "halving", "ring", "wide-ring"}};

/// For arrays of about one size.
struct SumChoice {
  SumMethod best = SumMethod::Halving;
  SumMethod own = SumMethod::Halving;  ///< the best but for MPI's
  double seconds = 0;
};

/// Without timing, for a relay of this many members.
SumChoice choose_sum_by_rule(int64_t bytes, int members);

/// Times the methods against each other, once for each class of sizes.
class AllreduceTuner {
 public:
  using Sum = FunctionRef<void(SumMethod, std::span<float>)>;

  /// MPI's time is multiplied by `handicap`.
  AllreduceTuner(Communicator& ranks, int members, double handicap)
      : ranks_(ranks), members_(members), handicap_(handicap) {}

  /// Collective. The same on every rank.
  const SumChoice& choose(int64_t bytes, Sum sum);

 private:
  struct Candidate {
    SumMethod method;
    double seconds;
  };

  SumChoice time_candidates(int64_t bytes, Sum sum);
  double handicap_of(SumMethod method, int64_t bytes) const;
  void time_round(std::vector<Candidate>& candidates, std::span<float> zeros, int64_t calls, bool forgets_earlier,
                  Sum sum);

  Communicator& ranks_;
  int members_;
  double handicap_;
  std::map<int64_t, SumChoice> choices_;  // by the size that was timed
};

}  // namespace convoy
