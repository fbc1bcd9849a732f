#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/shape.h"

// The geometry of signals, images and volumes. All three have a depth, a height and a width; the axes that a signal or
// an image lacks come first, and have a size of 1.

namespace convoy {

using Extent = std::array<int64_t, 3>;

/// The sizes of `shape` after its channels.
inline Extent extent_of(const Shape& shape) {
  Extent extent{1, 1, 1};
  std::copy_backward(shape.begin() + 1, shape.end(), extent.end());
  return extent;
}

/// `shape` with the sizes after its channels taken from `extent`.
inline Shape with_extent(Shape shape, const Extent& extent) {
  std::copy(extent.end() - (std::ssize(shape) - 1), extent.end(), shape.begin() + 1);
  return shape;
}

inline int64_t pixels_in(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

/// A range along each axis.
struct Box {
  std::array<Range, 3> axes;

  static Box of(const Extent& extent) { return {{Range{0, extent[0]}, Range{0, extent[1]}, Range{0, extent[2]}}}; }

  Extent extent() const { return {axes[0].size(), axes[1].size(), axes[2].size()}; }
  int64_t pixels() const { return pixels_in(extent()); }
  bool operator==(const Box&) const = default;

  Box within(const Box& other) const {
    return {{axes[0].within(other.axes[0]), axes[1].within(other.axes[1]), axes[2].within(other.axes[2])}};
  }

  /// The index of a pixel among this box's, with the column varying fastest.
  int64_t index_of(int64_t slice, int64_t row, int64_t column) const {
    return ((slice - axes[0].begin) * axes[1].size() + row - axes[1].begin) * axes[2].size() + column - axes[2].begin;
  }
};

/// Calls `visit(from, to, count)` for each row of `part`, which lies in both `source` and `destination`. `from` and
/// `to` are the indices of the row's first pixel in those two.
template <typename Visit>
void for_each_row(const Box& part, const Box& source, const Box& destination, const Visit& visit) {
  const auto [slices, rows, columns] = part.axes;
  for (int64_t slice = slices.begin; slice < slices.end && !columns.empty(); ++slice) {
    for (int64_t row = rows.begin; row < rows.end; ++row)
      visit(source.index_of(slice, row, columns.begin), destination.index_of(slice, row, columns.begin),
            columns.size());
  }
}

}  // namespace convoy
