#pragma once

#include <cstdint>
#include <vector>

#include "comm/communicator.h"
#include "eval/weighted_counts.h"

namespace convoy {

/// With more classes than this, the confusion matrix is left out.
constexpr int64_t kMaxConfusionClasses = 2048;

/// Counts the samples of each true and predicted class. With fewer samples than cells, it lists each sample's cell
/// instead, so that a validation with many classes does not clear and send a matrix that is mostly zeros.
class ConfusionMatrix {
 public:
  ConfusionMatrix() = default;

  /// `samples` is the count over all ranks, or kMaxElements for the pixels of masks.
  ConfusionMatrix(int64_t classes, int64_t samples, Weighting weighting);

  /// The most memory needed, including the result of rows().
  static int64_t memory_bytes(int64_t classes, Weighting weighting);

  /// Adds `count` samples or pixels, each of this weight.
  void add(size_t label, size_t predicted, int64_t count, double weight);

  /// Collective. Adds the other ranks' samples to rank 0's.
  void gather(Communicator& ranks);

  bool is_left_out() const { return classes_ == 0; }

  /// The counts as [true][predicted]. Empty if the matrix is left out.
  std::vector<std::vector<int64_t>> rows() const;

  /// As rows(), with the sums of the weights. Empty if the samples have none.
  std::vector<std::vector<double>> weighted_rows() const;

 private:
  size_t classes_ = 0;
  std::vector<int64_t> counts_;  // by cell; empty if `listed_` is used
  std::vector<uint32_t> listed_;
  WeightedCounts weights_;  // by cell; empty without weights
};

}  // namespace convoy
