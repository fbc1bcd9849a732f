#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/shape.h"
#include "data/image/resize_rule.h"

namespace convoy {

/// Taps and channels are taken this many at a time.
constexpr int64_t kQuadLanes = 4;

inline double filter_weight(ResizeFilter filter, double distance) {
  const double x = std::abs(distance);
  if (filter == ResizeFilter::Bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The filter along one axis: the stored rows or columns, with weights, that make up each one of the result.
template <typename Weight>
struct AxisFilter {
  std::vector<Range> sources;
  std::vector<Weight> weights;  // `stride` weights for each of `sources`, padded with zeros
  int64_t stride = 0;

  /// The pixels of `region`, which are stored at 1 / `reduction` of their size, are resized to `resized`, of which
  /// `taken` are wanted.
  AxisFilter(Range region, int64_t reduction, int64_t resized, Range taken, ResizeFilter filter) {
    const auto reduced = [&](int64_t pixels) { return static_cast<double>(pixels) / static_cast<double>(reduction); };
    const Range stored{region.begin / reduction, ceil_div(region.end, reduction)};
    const double scale = reduced(region.size()) / static_cast<double>(resized);
    const double stretch = std::max(scale, 1.0);
    const double reach = scale == 1 ? 0.5 : (filter == ResizeFilter::Bilinear ? 1 : 2) * stretch;
    stride = round_up(static_cast<int64_t>(2 * reach) + 2, kQuadLanes);
    weights.resize(stride * taken.size());
    for (int64_t i = 0; i < taken.size(); ++i) {
      const double centre = reduced(region.begin) + (static_cast<double>(taken.begin + i) + 0.5) * scale;
      const auto edge = [&](double at) { return std::clamp<int64_t>(std::llround(at), stored.begin, stored.end); };
      const Range range = sources.emplace_back(Range{edge(centre - reach), edge(centre + reach)});
      const std::span<Weight> taps(weights.data() + i * stride, range.size());
      double total = 0;
      for (int64_t tap = 0; tap < range.size(); ++tap) {
        taps[tap] = static_cast<Weight>(
            filter_weight(filter, (static_cast<double>(range.begin + tap) + 0.5 - centre) / stretch));
        total += taps[tap];
      }
      for (Weight& weight : taps) weight /= static_cast<Weight>(total);
    }
  }

  const Weight* weights_of(int64_t index) const { return weights.data() + index * stride; }
};

}  // namespace convoy
