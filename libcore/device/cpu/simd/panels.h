#pragma once

#include <cstdint>

// Products of small matrices that are stored as our kernels want them, so that nothing is copied first.

namespace convoy::cpu {

constexpr int64_t kPanelColumns = 16;

/// multiply_panels() takes this many rows at once, and so may read and write up to the next multiple.
constexpr int64_t kPanelRowGrain = 12;

/// A matrix as panels of 16 columns, one after another, each row by row.
struct Panels {
  float* values = nullptr;
  int64_t rows = 0;  ///< that a panel has room for

  /// `column` is the first of a panel.
  float* at(int64_t row, int64_t column) const { return values + column * rows + row * kPanelColumns; }
  Panels from(int64_t row, int64_t column) const { return {at(row, column), rows}; }
};

/// `columns`, and the left factor's own columns, are whole panels.
struct PanelProduct {
  Panels left;
  Panels right;
  Panels result;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  bool accumulate = false;
};

/// result[rows, columns] = left[rows, depth] * right[depth, columns]
void multiply_panels(const PanelProduct& product);

/// The same with the transpose of left[depth, rows].
void multiply_transposed_panels(const PanelProduct& product);

}  // namespace convoy::cpu
