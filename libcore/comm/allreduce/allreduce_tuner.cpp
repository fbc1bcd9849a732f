#include "comm/allreduce/allreduce_tuner.h"

#include <algorithm>
#include <bit>

#include "base/stopwatch.h"
#include "comm/chunked_transfer.h"

namespace convoy {
namespace {

constexpr int64_t kSmallestTrialBytes = 64;
constexpr int64_t kLargestTrialBytes = 8 << 20;
// Above this size only bandwidth matters on a slow link, so a ring that won at half the size is not timed again.
constexpr int64_t kLeastBytesOfProof = 256 << 10;
constexpr double kLeastSecondsOfProof = 2e-3;

constexpr int64_t kLeastRingSegmentBytes = 1024;

constexpr int kTrialRounds = 4;
constexpr double kSecondsOfTurn = 1e-3;
constexpr double kMostCallsInTurn = 32;
constexpr double kHopelessRatio = 1.5;

// On a slow link, long messages that overlapped in a trial may later be sent one after the other. So a tie goes to the
// methods that send eager pieces.
constexpr double kHandicapOfLongMessages = 1.05;

}  // namespace

SumChoice choose_sum_by_rule(int64_t bytes, int members) {
  const AllreduceAlgorithm method =
      2 * bytes >= members * kEagerPieceBytes ? AllreduceAlgorithm::Ring : AllreduceAlgorithm::Halving;
  return {method, method};
}

const SumChoice& AllreduceTuner::choose(int64_t bytes, Sum sum) {
  bytes = static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp(bytes, kSmallestTrialBytes, kLargestTrialBytes)));
  if (const auto known = choices_.find(bytes); known != choices_.end()) return known->second;
  if (bytes > kLeastBytesOfProof) {
    const SumChoice& smaller = choose(bytes / 2, sum);
    if (smaller.best == AllreduceAlgorithm::Ring && smaller.seconds >= kLeastSecondsOfProof)
      return choices_[bytes] = smaller;
  }
  return choices_[bytes] = time_candidates(bytes, sum);
}

SumChoice AllreduceTuner::time_candidates(int64_t bytes, Sum sum) {
  std::vector<Candidate> candidates{{AllreduceAlgorithm::Mpi, 0}};
  const int64_t segment = bytes / members_;
  if (segment <= 2 * kEagerPieceBytes) candidates.push_back({AllreduceAlgorithm::Halving, 0});
  if (segment >= kLeastRingSegmentBytes) candidates.push_back({AllreduceAlgorithm::Ring, 0});
  if (segment > 2 * kEagerPieceBytes) candidates.push_back({AllreduceAlgorithm::WideRing, 0});

  std::vector<float> zeros(bytes / 4);
  // The first round opens connections and warms caches, so it only sets how many calls each later round makes.
  time_round(candidates, zeros, 1, true, sum);
  const auto calls = static_cast<int64_t>(std::clamp(kSecondsOfTurn / candidates[0].seconds, 1.0, kMostCallsInTurn));
  for (int round = 0; round < kTrialRounds && candidates.size() > 1; ++round) {
    time_round(candidates, zeros, calls, round == 0, sum);
    const Candidate own = candidates[candidates[0].method == AllreduceAlgorithm::Mpi ? 1 : 0];
    if (round > 0)
      std::erase_if(candidates, [&](const Candidate& one) { return one.seconds > kHopelessRatio * own.seconds; });
  }
  return {candidates[0].method, candidates[candidates[0].method == AllreduceAlgorithm::Mpi ? 1 : 0].method,
          candidates[0].seconds};
}

double AllreduceTuner::handicap_of(AllreduceAlgorithm method, int64_t bytes) const {
  const bool is_long =
      (method == AllreduceAlgorithm::Mpi || method == AllreduceAlgorithm::WideRing) && bytes > kEagerPieceBytes;
  return (method == AllreduceAlgorithm::Mpi ? handicap_ : 1) * (is_long ? kHandicapOfLongMessages : 1);
}

/// Times each candidate, averaged over the ranks, and sorts the candidates by their best times.
void AllreduceTuner::time_round(std::vector<Candidate>& candidates, std::span<float> zeros, int64_t calls,
                                bool forgets_earlier, Sum sum) {
  std::vector<double> seconds;
  for (const Candidate& candidate : candidates) {
    ranks_.barrier();
    const Stopwatch time;
    for (int64_t call = 0; call < calls; ++call) sum(candidate.method, zeros);
    seconds.push_back(time.seconds() / static_cast<double>(calls * ranks_.size()) *
                      handicap_of(candidate.method, std::ssize(zeros) * 4));
  }
  ranks_.allreduce_sum(seconds);
  for (size_t i = 0; i < candidates.size(); ++i)
    candidates[i].seconds = forgets_earlier ? seconds[i] : std::min(candidates[i].seconds, seconds[i]);
  std::ranges::stable_sort(candidates, {}, &Candidate::seconds);
}

}  // namespace convoy
