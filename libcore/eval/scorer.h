#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "base/parallel/thread_pool.h"
#include "comm/communicator.h"
#include "data/loading/batch.h"
#include "eval/answer.h"
#include "eval/metrics.h"

namespace convoy {

/// Turns one rank's answers into sums and counts as they arrive, so that memory does not grow with the data.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Adds the samples of `batch`, each of which has its answer. A rank's batches must be consecutive.
  virtual void add(const Batch& batch, std::span<const Answer> answers) = 0;

  /// Collective. Adds the other ranks' samples to rank 0's.
  virtual void gather(Communicator& ranks) = 0;

  /// Sets the scores in `metrics` that suit the targets. `metrics.loss` is set, and at least one target that counts
  /// has been added.
  virtual void finish(Metrics& metrics) = 0;
};

struct ScorerSettings {
  const Preprocessing& preprocessing;  ///< must outlive the scorer
  int64_t samples = 0;                 ///< of all ranks; each window is one
  Weighting weighting;
  /// AUC and average precision are the costly scores. For them, the answers must have their probabilities.
  bool wants_auc = true;
};

/// `threads` must outlive the scorer, and their number changes no score.
std::unique_ptr<Scorer> make_scorer(const ScorerSettings& settings, ThreadPool& threads);

/// The most memory that the scorer from make_scorer() needs.
int64_t scorer_memory_bytes(const ScorerSettings& settings, int threads);

/// The tokens of a sample of `batch`, whose input is text.
inline int64_t token_count(const Batch& batch, int64_t index, int64_t length) {
  const auto ids = std::span(batch.inputs[0]).subspan(index * length, length);
  return std::ranges::find(ids, -1.0F) - ids.begin();
}

/// The targets of a sample of `batch` as the loss takes them, without the weight.
inline std::span<const float> scaled_targets(const Batch& batch, int64_t index, size_t values) {
  return std::span(batch.targets).subspan(index * (values + (batch.weights.empty() ? 0 : 1)), values);
}

}  // namespace convoy
