#pragma once

#include <array>

#include "graph/op.h"

// Resizing and 3-D pooling treat each axis by itself, so a small table for each axis says what a result voxel reads.
// The tables of a backward pass are those of the forward pass, transposed. A device then needs one gathering loop for
// all.

namespace convoy {

struct WeightedTap {
  int32_t source;
  float weight;
};

/// For each position along an axis of the result, the positions of the source that it reads, in ascending order.
struct AxisTaps {
  int64_t sources = 1;             ///< The size of the source along the axis.
  std::vector<int32_t> starts{0};  ///< Each result position's first tap, and then the end of the last's.
  std::vector<WeightedTap> taps;

  int64_t places() const { return std::ssize(starts) - 1; }

  void add(int64_t source, double weight) {
    taps.push_back({static_cast<int32_t>(source), static_cast<float>(weight)});
  }
  /// Ends the taps of one result position.
  void end_place() { starts.push_back(static_cast<int32_t>(taps.size())); }
};

/// The tables of the depth, the height and the width. A voxel's weight is the product of its three.
using VolumeTaps = std::array<AxisTaps, 3>;

/// An axis of size 1 that is left as it is.
inline AxisTaps single_tap() { return {1, {0, 1}, {{0, 1}}}; }

/// The tables of one pass of a Resize, a MaxPool3d or an AvgPool3d. A max-pool's weights mean nothing. Throws Error if
/// a table would be too large.
VolumeTaps volume_taps(const Op& op, const Shape& input, Pass pass);

}  // namespace convoy
