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
  values_ = context_.device.readable(std::span(context_.weights.floats(), setup_.weight_values), copy_);
  if (!setup_.program.updates_rows()) return;
  copy_.assign(values_.begin(), values_.end());
  lay_out_weights(setup_.program, RowLayout::ByOutput, copy_);
  values_ = copy_;
}

bool ReadableWeights::are_finite() const {
  std::atomic<bool> all_are = true;
  context_.thread_pool.run([&](int worker) {
    const Range own = Range{0, std::ssize(values_)}.part(worker, context_.thread_pool.size(), kParameterAlignment);
    if (!all_finite(values_.subspan(own.begin, own.size()))) all_are = false;
  });
  return all_are;
}

}  // namespace convoy
