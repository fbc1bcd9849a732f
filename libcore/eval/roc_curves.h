#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "comm/communicator.h"
#include "eval/answer.h"

namespace convoy {

/// The most probabilities that RocCurves stores, enough for 50,000 samples of 1,000 classes.
constexpr int64_t kMostExactProbabilities = 50'000'000;

/// Collects the ROC curve of each class against the rest, in bounded memory. Up to `most_exact` probabilities are kept,
/// which makes the areas exact. With more, all are counted in fine histograms, and the probabilities in one bin count
/// as ties.
class RocCurves {
 public:
  /// `samples` is the count over all ranks.
  RocCurves(int64_t classes, int64_t samples, int64_t most_exact = kMostExactProbabilities);

  /// The memory needed on rank 0, which needs the most.
  static int64_t memory_bytes(int64_t classes, int64_t samples);

  /// The answers must have their probabilities. `labels` has the class of each.
  void add(std::span<const Answer> answers, std::span<const double> labels, ThreadPool& threads);

  /// Collective. Adds the other ranks' samples to rank 0's.
  void gather(Communicator& ranks);

  /// The area under each class's curve, unset for a class that has all the samples or none. With two classes, both get
  /// the area of the second class's curve.
  std::vector<std::optional<double>> areas(ThreadPool& threads);

 private:
  int64_t bin_of(float probability) const;

  int64_t classes_;
  int64_t curves_;
  int64_t bins_ = 0;                         // of each curve; 0 if the probabilities are kept
  double even_odds_;                         // the log-odds of a model that knows nothing
  std::vector<std::vector<uint32_t>> kept_;  // by curve: a probability's bits, then 1 if the sample is of the class
  std::vector<int64_t> counts_;              // [curve][bin][whether the sample is of the class]
};

}  // namespace convoy
