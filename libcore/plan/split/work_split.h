#pragma once

#include <optional>
#include <vector>

#include "plan/program.h"

namespace convoy {

/// How one rank divides its share of an accumulation step into micro-batches, which are all in memory at once. A worker
/// runs a Program on its own micro-batches, and keeps each of them in a slot called a "lane".
struct WorkSplit {
  int workers = 1;
  int threads_per_worker = 1;
  int64_t micro_batch = 1;  ///< The most samples that a kernel takes at once.
  int64_t lanes = 1;        ///< The most micro-batches that a worker holds at once.

  int64_t samples_at_once() const { return workers * lanes * micro_batch; }

  /// The most samples in a piece of this chain.
  int64_t piece_of(const CallChain& chain) const { return std::min(micro_batch, chain.samples * threads_per_worker); }

  /// The floats that a worker needs in Space::Piece.
  int64_t piece_values(const Program& program) const;

  /// The lanes that each worker needs for a share of `share` samples.
  int64_t lanes_for(int64_t share) const { return ceil_div(share, workers * micro_batch); }

  /// The positions of `share` that go to this worker and lane. Sizes never grow with the lane or, within a lane, with
  /// the worker.
  Range micro_batch_of(Range share, int worker, int64_t lane) const {
    return share.part(lane * workers + worker, lanes_for(share.size()) * workers);
  }

  /// The distinct non-zero micro-batch sizes that shares of these sizes give.
  std::vector<int64_t> sample_counts(const std::vector<int64_t>& shares) const;
};

/// Chooses `workers` and `threads_per_worker` for a rank that has `threads` threads, takes `share` samples of each
/// batch, and has a flat gradient of `gradient_values` floats.
WorkSplit choose_workers(int threads, int64_t share, int64_t gradient_values);

/// The largest micro-batch whose activations fit one worker's memory allowance.
int64_t largest_micro_batch(const Program& program);

/// The default micro-batch size: small enough for the cache, but large enough to repay reading the weights.
int64_t preferred_micro_batch(const Program& program);

/// Returns `workers` with `micro_batch` and `lanes` set for shares of up to `share` samples. `most`, if given, limits
/// the micro-batch.
WorkSplit cut_micro_batches(WorkSplit workers, int64_t share, std::optional<int64_t> most);

/// Estimates a rank's memory for all workers' activations, `gradients` flat gradients, and the kernels' packed weights
/// and scratch.
int64_t worker_memory_bytes(const Program& program, const WorkSplit& split, int64_t gradients = 0);

}  // namespace convoy
