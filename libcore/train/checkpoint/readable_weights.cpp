#include "train/checkpoint/readable_weights.h"

#include <atomic>
#include <cmath>

#include "train/step/row_layout.h"

namespace convoy {
namespace {

/// Without an early exit, so that the loop is vectorised.
bool all_finite(std::span<const float> values) {
  int32_t unsound = 0;
  for (const float value : values) unsound |= std::isfinite(value) ? 0 : 1;
  return unsound == 0;
}

}  // namespace

void ReadableWeights::read() {
  values_ = workshop_.readable(std::span(workshop_.weights.floats(), plan_.weight_values), copy_);
  if (!plan_.plan.updates_rows()) return;
  copy_.assign(values_.begin(), values_.end());
  lay_out_weights(plan_.plan, RowLayout::ByOutput, copy_);
  values_ = copy_;
}

bool ReadableWeights::are_finite() const {
  std::atomic<bool> all_are = true;
  workshop_.team.run([&](int worker) {
    const Range own = Range{0, std::ssize(values_)}.part(worker, workshop_.team.size(), kParameterAlignment);
    if (!all_finite(values_.subspan(own.begin, own.size()))) all_are = false;
  });
  return all_are;
}

}  // namespace convoy
