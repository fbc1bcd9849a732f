#pragma once

#include <memory>
#include <span>

#include "base/parallel/thread_pool.h"
#include "comm/communicator.h"
#include "eval/answer.h"
#include "eval/metrics.h"

namespace convoy {

/// Turns one rank's answers into sums and counts as they arrive, so that memory does not grow with the data.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Adds the samples at consecutive positions from `first`. For each sample, `targets` holds the class's index in the
  /// model, or the numeric targets in their own units.
  virtual void add(int64_t first, std::span<const Answer> answers, std::span<const double> targets) = 0;

  /// Collective. Adds the other ranks' samples to rank 0's.
  virtual void gather(Communicator& ranks) = 0;

  /// Sets `metrics.classes` or `metrics.numbers`, by the kind of target. At least one sample must have been added.
  virtual void finish(Metrics& metrics) = 0;
};

/// `samples` is the count over all ranks. AUC is the one costly score: with `wants_auc`, the answers must have their
/// probabilities. `threads` must outlive the scorer, and their number changes no score.
std::unique_ptr<Scorer> make_scorer(const Targets& targets, int64_t samples, bool wants_auc, ThreadPool& threads);

/// The most memory that the scorer from make_scorer() needs.
int64_t scorer_memory_bytes(const Targets& targets, int64_t samples, bool wants_auc);

}  // namespace convoy
