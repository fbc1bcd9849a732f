#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "comm/communicator.h"
#include "eval/answer.h"
#include "eval/weighted_counts.h"

namespace convoy {

/// The most probabilities that RocCurves stores, enough for 50,000 samples of 1,000 classes.
constexpr int64_t kMostExactProbabilities = 50'000'000;

/// How well the probabilities of one class or label rank the samples.
struct CurveAreas {
  std::optional<double> auc;                ///< unset if all the samples have the class, or none
  std::optional<double> average_precision;  ///< unset if none has it

  bool operator==(const CurveAreas&) const = default;
};

/// Collects the ROC curve of each class or label against the rest, in bounded memory. Up to `most_exact` probabilities
/// are kept, which makes the areas exact. With more, all are counted in fine histograms, and the probabilities in one
/// bin count as ties.
class RocCurves {
 public:
  /// `samples` is the count over all ranks.
  RocCurves(const Targets& targets, int64_t samples, Weighting weighting, int64_t most_exact = kMostExactProbabilities);

  /// The memory needed on rank 0, which needs the most.
  static int64_t memory_bytes(const Targets& targets, int64_t samples, Weighting weighting, int threads);

  /// The answers must have their probabilities. `targets` and `weights` are as Batch::plain_targets and Batch::weights.
  void add(std::span<const Answer> answers, std::span<const double> targets, std::span<const double> weights,
           ThreadPool& threads);

  /// Collective. Adds the other ranks' samples to rank 0's.
  void gather(Communicator& ranks);

  /// The areas of each class or label. With two classes, both get those of the second class.
  std::vector<CurveAreas> areas(ThreadPool& threads);

 private:
  int64_t bin_of(float probability) const;
  CurveAreas areas_of(int64_t curve);

  int64_t outputs_;
  bool has_labels_;
  int64_t curves_;
  Weighting weighting_;
  int64_t bins_ = 0;                         // of each curve; 0 if the probabilities are kept
  double even_odds_;                         // the log-odds of a model that knows nothing
  std::vector<std::vector<uint32_t>> kept_;  // by curve: a probability's bits, then 1 if the sample is of the class
  std::vector<double> kept_weights_;         // of the same samples
  WeightedCounts counts_;                    // [curve][bin][whether the sample is of the class]
};

}  // namespace convoy
