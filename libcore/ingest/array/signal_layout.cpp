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

  /// The largest ratio of the scales of two neighbours. It is small along an axis of an image.
  double largest_step() const {
    constexpr double kFewestValues = 8;
    double step = 1;
    double last = 0;
    for (size_t i = 0; i < sums_.size(); ++i) {
      if (counts_[i] < kFewestValues) continue;
      const double scale = sums_[i] / counts_[i];
      if (last > 0) step = std::max({step, scale / last, last / scale});
      last = scale;
    }
    return step;
  }

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

bool is_too_narrow_for_picture(int64_t few, int64_t many, bool has_bytes) {
  if (few == 1) return many > 1;
  if (has_bytes) return few <= 4 && many >= 8 * few;
  return (few <= 8 && many >= 2 * few) || (few <= 16 && many >= 8 * few);
}

std::optional<Layout> layout_by_scales(ArrayReader& array) {
  constexpr int64_t kMostFeatures = 32;
  constexpr int64_t kSurveyedValues = int64_t{1} << 18;
  constexpr double kLeastStep = 8;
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
  // An image with a bright centre has steps along both axes.
  const auto stands_out = [&](const AxisScales& axis, const AxisScales& other) {
    return axis.largest_step() >= std::max(kLeastStep, 3 * other.largest_step());
  };
  if (may_be_last && stands_out(by_column, by_row)) return Layout::Nlc;
  return may_be_first && stands_out(by_row, by_column) ? std::optional(Layout::Ncl) : std::nullopt;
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
