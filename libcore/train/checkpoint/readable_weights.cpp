#include "train/checkpoint/readable_weights.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/matrix.h"

namespace convoy {
namespace {

void lay_out_rows(const Program& program, RowLayout layout, float* matrix) {
  // Transpose in bands, so that the pages of both matrices stay in the TLB.
  constexpr int64_t kBand = 1024;
  const int64_t inputs = program.sparse_prefix->layers[0].input[0];
  const int64_t outputs = program.sparse_prefix->layers[0].output[0];
  const std::vector<float> copy(matrix, matrix + inputs * outputs);
  for (int64_t first = 0; first < inputs; first += kBand) {
    const int64_t count = std::min(kBand, inputs - first);
    if (layout == RowLayout::ByInput) {
      transpose({&copy[first], inputs}, outputs, count, {matrix + first * outputs, outputs});
    } else {
      transpose({&copy[first * outputs], outputs}, count, outputs, {matrix + first, inputs});
    }
  }
}

/// Without an early exit, so that the loop is vectorised.
bool all_finite(std::span<const float> values) {
  int32_t unsound = 0;
  for (const float value : values) unsound |= std::isfinite(value) ? 0 : 1;
  return unsound == 0;
}

}  // namespace

void lay_out_weights(const Program& program, RowLayout layout, std::vector<float>& weights) {
  if (program.updates_rows()) lay_out_rows(program, layout, &weights[program.sparse_prefix->layers[0].weight.weights]);
}

void lay_out_state(const Program& program, RowLayout layout, OptimizerState& state) {
  for (std::vector<float>* array : {&state.exp_avg, &state.exp_avg_sq}) {
    if (program.updates_rows() && !array->empty()) lay_out_rows(program, layout, &(*array)[program.gradient_values]);
  }
}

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
