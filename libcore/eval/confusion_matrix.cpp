#include "eval/confusion_matrix.h"

#include "comm/collectives.h"

namespace convoy {

ConfusionMatrix::ConfusionMatrix(int64_t classes, int64_t samples)
    : classes_(classes <= kMaxConfusionClasses ? classes : 0) {
  if (samples >= classes * classes) counts_.resize(classes_ * classes_);
}

int64_t ConfusionMatrix::memory_bytes(int64_t classes) {
  return classes <= kMaxConfusionClasses ? 16 * classes * classes : 0;
}

void ConfusionMatrix::add(size_t label, size_t predicted) {
  if (is_left_out()) return;
  const size_t cell = label * classes_ + predicted;
  if (counts_.empty()) {
    listed_.push_back(static_cast<uint32_t>(cell));
  } else {
    ++counts_[cell];
  }
}

void ConfusionMatrix::gather(Communicator& ranks) {
  if (is_left_out()) return;
  counts_.empty() ? append_on_root(ranks, listed_) : add_on_root(ranks, counts_);
}

std::vector<std::vector<int64_t>> ConfusionMatrix::rows() const {
  std::vector<std::vector<int64_t>> rows(classes_, std::vector<int64_t>(classes_));
  for (size_t cell = 0; cell < counts_.size(); ++cell) rows[cell / classes_][cell % classes_] = counts_[cell];
  for (const uint32_t cell : listed_) ++rows[cell / classes_][cell % classes_];
  return rows;
}

}  // namespace convoy
