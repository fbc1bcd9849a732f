#include "eval/confusion_matrix.h"

#include "comm/collectives.h"

namespace convoy {

ConfusionMatrix::ConfusionMatrix(int64_t classes, int64_t samples, Weighting weighting)
    : classes_(classes <= kMaxConfusionClasses ? classes : 0) {
  if (samples >= classes * classes) counts_.resize(classes_ * classes_);
  if (weighting.is_weighted()) weights_ = WeightedCounts(classes_ * classes_, weighting);
}

int64_t ConfusionMatrix::memory_bytes(int64_t classes, Weighting weighting) {
  const int64_t cells = classes <= kMaxConfusionClasses ? classes * classes : 0;
  return 16 * cells + (weighting.is_weighted() ? WeightedCounts::memory_bytes(cells, weighting) : 0);
}

void ConfusionMatrix::add(size_t label, size_t predicted, int64_t count, double weight) {
  if (is_left_out()) return;
  const size_t cell = label * classes_ + predicted;
  if (counts_.empty()) {
    listed_.insert(listed_.end(), count, static_cast<uint32_t>(cell));
  } else {
    counts_[cell] += count;
  }
  if (!weights_.empty()) weights_.add(cell, weight * static_cast<double>(count));
}

void ConfusionMatrix::gather(Communicator& ranks) {
  if (is_left_out()) return;
  counts_.empty() ? append_on_root(ranks, listed_) : add_on_root(ranks, counts_);
  weights_.gather(ranks);
}

std::vector<std::vector<int64_t>> ConfusionMatrix::rows() const {
  std::vector<std::vector<int64_t>> rows(classes_, std::vector<int64_t>(classes_));
  for (size_t cell = 0; cell < counts_.size(); ++cell) rows[cell / classes_][cell % classes_] = counts_[cell];
  for (const uint32_t cell : listed_) ++rows[cell / classes_][cell % classes_];
  return rows;
}

std::vector<std::vector<double>> ConfusionMatrix::weighted_rows() const {
  std::vector<std::vector<double>> rows(weights_.empty() ? 0 : classes_, std::vector<double>(classes_));
  for (size_t cell = 0; cell < rows.size() * classes_; ++cell) rows[cell / classes_][cell % classes_] = weights_[cell];
  return rows;
}

}  // namespace convoy
