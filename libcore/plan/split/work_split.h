#pragma once

#include <vector>

#include "plan/program.h"

namespace convoy {

/// How one rank computes its share of an accumulation step, all of which is in memory at once. A worker is a thread
/// that takes tasks. Only if there are more threads than samples does a worker have further threads, which help it
/// within each kernel.
struct WorkSplit {
  int workers = 1;
  int threads_per_worker = 1;
  int64_t micro_batch = 1;  ///< The most samples that a chain takes at once, unless one of its terms has more.
  /// The activations lie in "lanes". On the host there is one. An accelerator has one for each leaf, since its kernels
  /// need aligned tensors, and round differently on other numbers of samples.
  int64_t lanes = 1;
  int64_t lane_samples = 1;
  std::vector<int64_t> leaf_sizes{1};  ///< Every size that a leaf has, on any rank, in ascending order.

  int64_t samples_at_once() const { return lanes * lane_samples; }

  /// The most samples in a term of this chain, or 0 if it has no terms.
  int64_t term_of(const Program& program, const CallGroup& chain) const {
    return chain.term == 0 ? 0 : ceil_div(leaf_sizes.back(), ceil_div(program.leaf, chain.term));
  }

  /// The most samples in a task of this group.
  int64_t piece_of(const Program& program, const CallGroup& group) const;

  /// The floats that a worker needs in Space::Piece.
  int64_t piece_values(const Program& program) const;

  /// The same workers, for shares of up to `micro_batch` samples each, in inference.
  WorkSplit with_micro_batch(int64_t samples) const {
    return {workers, threads_per_worker, samples, 1, workers * samples, {workers * samples}};
  }
};

/// Chooses `workers` and `threads_per_worker` for a rank that has `threads` threads and `share` samples at once.
WorkSplit choose_workers(int threads, int64_t share);

/// The largest micro-batch whose activations fit one worker's memory allowance.
int64_t largest_micro_batch(const Program& program);

/// The default samples in memory for each worker: few enough for the cache, but enough to repay reading the weights.
int64_t preferred_micro_batch(const Program& program);

/// Estimates a rank's memory for the activations, `gradients` flat gradients, the partial sums of a group, and the
/// kernels' packed weights and scratch.
int64_t worker_memory_bytes(const Program& program, const WorkSplit& split, int64_t gradients = 0);

}  // namespace convoy
