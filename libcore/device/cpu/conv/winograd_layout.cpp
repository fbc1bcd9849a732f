#include "device/cpu/conv/winograd_layout.h"

#include <array>

#include "base/matrix.h"

namespace convoy::cpu {

void WinogradFilter::transform(const float* weight, Range rows, Range columns, Planes planes,
                               int64_t layer_rows) const {
  constexpr int64_t kLayerValues = kFilterTaps * kPanelColumns;
  std::array<float, kPanelColumns * kVolumeLayers * kLayerValues> taps;
  const int64_t tap_count = layers * kFilterTaps;
  const int64_t row_values = layers * kLayerValues;
  // The weights are read in the order of memory.
  const Range outer = is_backward ? rows : columns;
  const Range inner = is_backward ? columns : rows;
  const int64_t stride = inputs * tap_count;
  for (int64_t i = 0; i < outer.size(); i += kPanelColumns) {
    for (int64_t j = 0; j < inner.size(); j += kPanelColumns) {
      const StridedRows<const float> square{weight + (outer.begin + i) * stride + (inner.begin + j) * tap_count,
                                            stride};
      const int64_t height = std::min(kPanelColumns, outputs - outer.begin - i);
      const int64_t width = std::min(kPanelColumns, inputs - inner.begin - j);
      if (std::min(height, width) < kPanelColumns) std::fill_n(taps.begin(), kPanelColumns * row_values, 0.0F);
      if (!is_backward) transpose(square, height, width * tap_count, {taps.data(), kPanelColumns});
      for (int64_t row = 0; is_backward && row < height; ++row)
        transpose({square[row], tap_count}, width, tap_count, {&taps[row * row_values], kPanelColumns});

      const FilterTaps first = is_backward ? FilterTaps{&taps[row_values - kPanelColumns], row_values, -kPanelColumns}
                                           : FilterTaps{taps.data(), row_values, kPanelColumns};
      const Planes own = is_backward ? planes.from(i, j) : planes.from(j, i);
      for (int64_t layer = 0; layer < layers; ++layer) {
        transform_filters({first.first + layer * kFilterTaps * first.tap_stride, row_values, first.tap_stride},
                          kPanelColumns, own.from(layer * layer_rows, 0));
      }
    }
  }
}

}  // namespace convoy::cpu
