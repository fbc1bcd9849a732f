#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace convoy {

/// How one process divides its share of a batch. The share is taken in rounds, and in each round every worker runs the
/// plan on one micro-batch.
struct WorkSplit {
  int workers = 1;
  int threads_per_worker = 1;
  int64_t micro_batch = 1;  ///< the most samples that a worker takes at once
  int64_t rounds = 1;

  int64_t largest_round() const { return workers * micro_batch; }

  /// Earlier rounds and lower workers never get fewer samples than later ones.
  Range round_of(Range share, int64_t round) const { return share.part(round, rounds); }
  Range micro_batch_of(Range round, int worker) const { return round.part(worker, workers); }

  /// Every size of micro-batch, but 0, that shares of these sizes give.
  std::vector<int64_t> sample_counts(const std::vector<int64_t>& shares) const;
};

/// The workers and their threads, for a process with `threads` threads that takes `share` samples at a time and has a
/// gradient of `gradient_values`.
WorkSplit choose_workers(int threads, int64_t share, int64_t gradient_values);

/// Adds to `workers` the rounds for a share, and the micro-batch: at most `micro_batch`, or what suits the plan.
WorkSplit cut_rounds(const Plan& plan, WorkSplit workers, int64_t share, std::optional<int64_t> micro_batch);

/// The activations and gradients of all the workers.
int64_t worker_memory_bytes(const Plan& plan, const WorkSplit& split);

}  // namespace convoy
