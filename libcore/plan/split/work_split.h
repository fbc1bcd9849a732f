#pragma once

#include <optional>
#include <vector>

#include "plan/program.h"

namespace convoy {

/// How one process divides its share of a round: into micro-batches, which are all live at once.
struct WorkSplit {
  int workers = 1;
  int threads_per_worker = 1;
  int64_t micro_batch = 1;  ///< the most samples that a kernel takes at once
  int64_t lanes = 1;        ///< the most micro-batches that a worker has

  int64_t samples_at_once() const { return workers * lanes * micro_batch; }

  /// The most samples in a piece of this chain.
  int64_t piece_of(const CallChain& chain) const { return std::min(micro_batch, chain.samples * threads_per_worker); }

  /// The room that a worker needs for pieces.
  int64_t piece_values(const Program& program) const;

  /// The lanes that a share needs.
  int64_t lanes_for(int64_t share) const { return ceil_div(share, workers * micro_batch); }

  /// Lower lanes, and then lower workers, never get fewer samples than higher ones.
  Range micro_batch_of(Range share, int worker, int64_t lane) const {
    return share.part(lane * workers + worker, lanes_for(share.size()) * workers);
  }

  /// Every size of micro-batch, but 0, that shares of these sizes give.
  std::vector<int64_t> sample_counts(const std::vector<int64_t>& shares) const;
};

/// The workers and their threads, for a process with `threads` threads that takes `share` samples of each batch and
/// has a gradient of `gradient_values`.
WorkSplit choose_workers(int threads, int64_t share, int64_t gradient_values);

/// The samples whose activations one worker can afford.
int64_t largest_micro_batch(const Program& program);

/// The samples that suit the plan and the cache.
int64_t preferred_micro_batch(const Program& program);

/// Adds to `workers` the micro-batch, of at most `most`, and the lanes for a round's share of up to `share` samples.
WorkSplit cut_micro_batches(WorkSplit workers, int64_t share, std::optional<int64_t> most);

/// The activations of all the workers, `gradients` gradients, and an estimate of what the kernels keep.
int64_t worker_memory_bytes(const Program& program, const WorkSplit& split, int64_t gradients = 0);

}  // namespace convoy
