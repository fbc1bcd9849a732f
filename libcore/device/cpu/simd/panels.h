#pragma once

#include <cstdint>

#include "base/shape.h"

// Products of small matrices that are already stored as panels, so that nothing needs packing first.

namespace convoy::cpu {

constexpr int64_t kPanelColumns = 16;

/// multiply_panels() takes this many rows at once, and so may read and write up to the next multiple.
constexpr int64_t kPanelRowGrain = 12;

/// A matrix stored as consecutive panels of 16 columns. Each panel is row-major.
struct Panels {
  float* values = nullptr;
  int64_t rows = 0;  ///< The rows that each panel has room for.

  /// `column` must be the first column of a panel.
  float* at(int64_t row, int64_t column) const { return values + column * rows + row * kPanelColumns; }
  Panels from(int64_t row, int64_t column) const { return {at(row, column), rows}; }
};

constexpr int64_t kPlanes = 36;

/// One matrix for each plane of Winograd's transform, `stride` floats apart.
struct Planes {
  Panels first;
  int64_t stride = 0;

  Panels operator[](int64_t plane) const { return {first.values + plane * stride, first.rows}; }
  Planes from(int64_t row, int64_t column) const { return {first.from(row, column), stride}; }
};

/// The arguments of a product in each plane. `columns`, and the left factor's number of columns, must be multiples of
/// kPanelColumns.
struct PanelProduct {
  Planes left;
  Planes right;
  Planes result;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  bool accumulate = false;
  /// multiply_panels() sums this many products. From one to the next, the left factor moves down by `layer_rows`, and
  /// the right one by `depth`.
  int64_t layers = 1;
  int64_t layer_rows = 0;
};

/// result[rows, columns] = left[rows, depth] * right[depth, columns]
void multiply_panels(const PanelProduct& product);

/// result[rows, columns] = transpose(left[depth, rows]) * right[depth, columns]
void multiply_transposed_panels(const PanelProduct& product, Range planes = {0, kPlanes});

}  // namespace convoy::cpu
