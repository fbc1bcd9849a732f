#include "ingest/array/signal_layout.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace convoy {
namespace {

/// The typical magnitude of the nonzero values at each index of one axis. Zeros are background or padding.
class AxisScales {
 public:
  explicit AxisScales(int64_t size) : sums_(size), counts_(size) {}

  void add(int64_t index, double value) {
    if (value == 0 || !std::isfinite(value)) return;
    sums_[index] += std::abs(value);
    ++counts_[index];
  }

  /// Leaves out the indices that have too few values to tell.
  std::vector<double> scales() const {
    constexpr double kFewestValues = 8;
    std::vector<double> found;
    for (size_t i = 0; i < sums_.size(); ++i) {
      if (counts_[i] >= kFewestValues) found.push_back(sums_[i] / counts_[i]);
    }
    return found;
  }

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

/// How the scales vary along an axis.
struct ScaleProfile {
  int64_t size;
  double step = 1;           ///< the largest ratio of two neighbours
  double spread = 1;         ///< the ratio of the largest to the smallest
  bool has_borders = false;  ///< both ends are faint beside the middle
};

ScaleProfile profile_of(std::vector<double> scales, int64_t size) {
  ScaleProfile profile{size};
  if (scales.empty()) return profile;
  for (size_t i = 1; i < scales.size(); ++i)
    profile.step = std::max({profile.step, scales[i] / scales[i - 1], scales[i - 1] / scales[i]});
  profile.spread = std::ranges::max(scales) / std::ranges::min(scales);
  const double ends = std::max(scales.front(), scales.back());
  const int64_t third = std::ssize(scales) / 3;
  std::sort(scales.begin() + third, scales.end() - third);
  profile.has_borders = 2 * ends < scales[scales.size() / 2];
  return profile;
}

/// The longer an axis is, the likelier it is a side of an image, and the more its scales must differ. They must also
/// differ more than along the other axis, because an image with a bright centre varies along both.
bool has_scales_of_features(const ScaleProfile& axis, const ScaleProfile& other, bool has_negatives) {
  constexpr int64_t kFewFeatures = 16;
  constexpr int64_t kUsualFeatures = 32;
  const auto jumps = [&](double least) { return axis.step >= std::max(least, 3 * other.step); };
  const auto spreads = [&](double least) { return axis.spread >= std::max(least, 3 * other.spread); };
  if (axis.size <= kUsualFeatures && jumps(8)) return true;
  if (axis.has_borders) return false;
  if (axis.size <= kFewFeatures) return spreads(10);
  // A spectrogram falls off smoothly over many bands. It is never negative, or else in decibels, which spread little.
  return jumps(30) || (has_negatives && spreads(100));
}

bool is_too_narrow_for_picture(int64_t few, int64_t many, bool has_bytes) {
  if (few == 1) return many > 1;
  if (has_bytes) return few <= 4 && many >= 8 * few;
  return (few <= 8 && many >= 2 * few) || (few <= 16 && many >= 8 * few);
}

std::optional<Layout> layout_by_scales(ArrayReader& array) {
  constexpr int64_t kMostFeatures = 256;
  constexpr int64_t kSurveyedValues = int64_t{1} << 18;
  const int64_t rows = array.shape()[1];
  const int64_t columns = array.shape()[2];
  const bool may_be_last = columns <= kMostFeatures;
  const bool may_be_first = rows <= kMostFeatures && columns >= 2 * rows;
  if ((!may_be_last && !may_be_first) || std::max(rows, columns) > kSurveyedValues) return std::nullopt;

  const ByteView start = array.peek(std::min(element_count(array.shape()), kSurveyedValues));
  std::vector<double> values(std::ssize(start) / size_of(array.header().dtype));
  decode_numbers(array.header(), start.data(), values);
  AxisScales by_row(rows);
  AxisScales by_column(columns);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    by_row.add(i / columns % rows, values[i]);
    by_column.add(i % columns, values[i]);
  }
  const ScaleProfile down = profile_of(by_row.scales(), rows);
  const ScaleProfile across = profile_of(by_column.scales(), columns);
  const bool has_negatives = std::ranges::any_of(values, [](double value) { return value < 0; });
  if (may_be_last && has_scales_of_features(across, down, has_negatives)) return Layout::Nlc;
  if (may_be_first && has_scales_of_features(down, across, has_negatives)) return Layout::Ncl;
  return std::nullopt;
}

}  // namespace

std::optional<Layout> signal_layout(ArrayReader& array) {
  const Shape& shape = array.shape();
  if (element_count(shape) == 0) return std::nullopt;
  const bool has_bytes = size_of(array.header().dtype) == 1;
  if (const std::optional<Layout> layout = has_bytes ? std::nullopt : layout_by_scales(array)) return layout;
  if (is_too_narrow_for_picture(shape[2], shape[1], has_bytes)) return Layout::Nlc;
  return is_too_narrow_for_picture(shape[1], shape[2], has_bytes) ? std::optional(Layout::Ncl) : std::nullopt;
}

}  // namespace convoy
