#include "train/step/row_layout.h"

#include <algorithm>

#include "device/cpu/matrix.h"

namespace convoy {
namespace {

void lay_out_rows(const Program& program, RowLayout layout, float* matrix) {
  // In bands, so that the pages of both sides stay in the TLB.
  constexpr int64_t kBand = 1024;
  const int64_t inputs = program.sparse_prefix->layers[0].input[0];
  const int64_t outputs = program.sparse_prefix->layers[0].output[0];
  const std::vector<float> copy(matrix, matrix + inputs * outputs);
  for (int64_t first = 0; first < inputs; first += kBand) {
    const int64_t count = std::min(kBand, inputs - first);
    if (layout == RowLayout::ByInput) {
      cpu::transpose({&copy[first], inputs}, outputs, count, {matrix + first * outputs, outputs});
    } else {
      cpu::transpose({&copy[first * outputs], outputs}, count, outputs, {matrix + first, inputs});
    }
  }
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

}  // namespace convoy
