#include "data/image/resample.h"

#include <algorithm>
#include <type_traits>
#include <vector>

#include "data/image/axis_filter.h"

namespace convoy {
namespace {

using Quad = float __attribute__((vector_size(kQuadLanes * sizeof(float))));

Quad load_quad(const float* values) { return load<Quad>(reinterpret_cast<const std::byte*>(values)); }

/// What resampling needs to know of its source, apart from the values.
struct SourceLayout {
  ImageSize size;
  int64_t channels = 0;
  ImageSize full_size;
  int64_t reduction = 1;
  Orientation orientation;
  float lowest = 0;
  float highest = 255;
  float divisor = 1;  // from the source's scale to the result's
};

/// A framing in the source's orientation, and where each of its pixels goes in the upright result.
struct StoredFraming {
  Region region;
  ImageSize resized;
  Range rows;
  Range columns;
  int64_t origin = 0;
  int64_t row_step = 0;
  int64_t column_step = 1;

  StoredFraming(const Framing& framing, ImageSize full_size, Orientation orientation)
      : region{{0, full_size.height}, {0, full_size.width}},
        resized(orientation.turn(framing.resized)),
        rows{framing.top, framing.top + framing.size.height},
        columns{framing.left, framing.left + framing.size.width},
        row_step(framing.size.width) {
    if (orientation.transposes()) {
      std::swap(rows, columns);
      std::swap(row_step, column_step);
    }
    if (orientation.flips_rows()) flip(rows, resized.height, row_step);
    if (orientation.flips_columns()) flip(columns, resized.width, column_step);
    if (!framing.region) return;
    region = *framing.region;
    if (orientation.transposes()) std::swap(region.rows, region.columns);
    if (orientation.flips_rows()) region.rows = mirrored(region.rows, full_size.height);
    if (orientation.flips_columns()) region.columns = mirrored(region.columns, full_size.width);
  }

  static Range mirrored(Range range, int64_t length) { return {length - range.end, length - range.begin}; }

  void flip(Range& range, int64_t length, int64_t& step) {
    range = mirrored(range, length);
    origin += (range.size() - 1) * step;
    step = -step;
  }
};

/// Rows are blended first, since that runs along memory whatever the channels, and leaves fewer to filter across.
template <typename Value>
void blend_rows(const Value* first, int64_t row_values, std::span<const float> weights, int64_t count,
                float* __restrict sums) {
  std::fill_n(sums, count, 0.0F);
  int64_t tap = 0;
  for (; tap + 2 <= std::ssize(weights); tap += 2) {
    const Value* upper = first + tap * row_values;
    const Value* lower = upper + row_values;
    const float upper_weight = weights[tap];
    const float lower_weight = weights[tap + 1];
    for (int64_t i = 0; i < count; ++i) sums[i] += upper_weight * upper[i] + lower_weight * lower[i];
  }
  if (tap == std::ssize(weights)) return;
  const Value* last = first + tap * row_values;
  const float weight = weights[tap];
  for (int64_t i = 0; i < count; ++i) sums[i] += weight * last[i];
}

/// Reads and writes up to a quad past the ends of `row` and `result`.
void blend_columns(const float* row, const AxisFilter<float>& filter, int64_t channels, float* result) {
  for (int64_t x = 0; x < std::ssize(filter.sources); ++x) {
    const float* pixels = row + filter.sources[x].begin * channels;
    const float* weights = filter.weights_of(x);
    const int64_t taps = filter.sources[x].size();
    if (channels == 1) {
      Quad sum{};
      for (int64_t tap = 0; tap < taps; tap += kQuadLanes) sum += load_quad(weights + tap) * load_quad(pixels + tap);
      result[x] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
      continue;
    }
    for (int64_t c = 0; c < channels; c += kQuadLanes) {
      Quad sum{};
      for (int64_t tap = 0; tap < taps; ++tap) sum += weights[tap] * load_quad(pixels + tap * channels + c);
      store(reinterpret_cast<std::byte*>(result + x * channels + c), sum);
    }
  }
}

/// Converts `pixels` pixels in place.
void match_channels(float* values, int64_t pixels, int64_t from, int64_t to) {
  if (from == to) return;
  ensure(from * to == 3, "only grey and RGB are converted");
  for (int64_t x = 0; x < pixels && to == 1; ++x)
    values[x] = 0.299F * values[3 * x] + 0.587F * values[3 * x + 1] + 0.114F * values[3 * x + 2];
  for (int64_t x = pixels - 1; x >= 0 && to == 3; --x)
    values[3 * x] = values[3 * x + 1] = values[3 * x + 2] = values[x];
}

template <typename Result>
void put_row(const float* values, int64_t pixels, int64_t channels, int64_t step, Result* __restrict result) {
  constexpr float kRounding = std::is_integral_v<Result> ? 0.5F : 0;
  const int64_t run = step == 1 ? pixels * channels : channels;
  for (const float* end = values + pixels * channels; values != end; values += run) {
    for (int64_t i = 0; i < run; ++i) result[i] = static_cast<Result>(values[i] + kRounding);
    if (values + run != end) result += step * channels;
  }
}

template <typename Value, typename Result>
void resample_values(const Value* values, const SourceLayout& source, const Framing& framing, int64_t channels,
                     Result* result) {
  const StoredFraming stored(framing, source.full_size, source.orientation);
  const AxisFilter<float> down(stored.region.rows, source.reduction, stored.resized.height, stored.rows,
                               framing.filter);
  const AxisFilter<float> across(stored.region.columns, source.reduction, stored.resized.width, stored.columns,
                                 framing.filter);
  const int64_t row_values = source.size.width * source.channels;
  const Range used{across.sources.front().begin * source.channels, across.sources.back().end * source.channels};
  const bool keeps_columns = source.reduction == 1 && stored.resized.width == stored.region.columns.size();

  const int64_t width = stored.columns.size();
  std::vector<float> blended(row_values + kQuadLanes);
  std::vector<float> row(width * std::max(channels, source.channels) + kQuadLanes);
  for (int64_t y = 0; y < stored.rows.size(); ++y) {
    const Range taps = down.sources[y];
    blend_rows(values + taps.begin * row_values + used.begin, row_values, std::span(down.weights_of(y), taps.size()),
               used.size(), keeps_columns ? row.data() : blended.data() + used.begin);
    if (!keeps_columns) blend_columns(blended.data(), across, source.channels, row.data());
    for (float& value : row) value = std::min(std::max(value, source.lowest), source.highest) / source.divisor;
    match_channels(row.data(), width, source.channels, channels);
    put_row(row.data(), width, channels, stored.column_step, result + (stored.origin + y * stored.row_step) * channels);
  }
}

SourceLayout layout_of(const Image& image) {
  return {image.size,
          image.channels,
          image.full_size,
          image.reduction,
          image.orientation,
          0,
          image.is_16_bit ? 255 * kDeepScale : 255};
}

uint16_t* deep_values(const Image& image) { return reinterpret_cast<uint16_t*>(image.row(0)); }

}  // namespace

Image resize_image(const Image& image, ImageSize size) {
  Image result{.size = size, .channels = image.channels, .is_16_bit = image.is_16_bit, .is_lossy = image.is_lossy};
  result.full_size = size;
  result.allocate();
  if (image.is_16_bit) {
    resample_values(deep_values(image), layout_of(image), Framing::whole(size), image.channels, deep_values(result));
  } else {
    resample_values(image.row(0), layout_of(image), Framing::whole(size), image.channels, result.row(0));
  }
  return result;
}

void resample(const Image& image, const Framing& framing, int64_t channels, float* result) {
  SourceLayout layout = layout_of(image);
  if (image.is_16_bit) {
    layout.divisor = kDeepScale;
    resample_values(deep_values(image), layout, framing, channels, result);
  } else {
    resample_values(image.row(0), layout, framing, channels, result);
  }
}

void resample(std::span<const float> values, ImageSize size, const Framing& framing, int64_t channels, float* result) {
  SourceLayout layout{size, std::ssize(values) / size.pixels(), size};
  const auto [lowest, highest] = std::ranges::minmax(values);
  layout.lowest = std::min(lowest, layout.lowest);
  layout.highest = std::max(highest, layout.highest);
  resample_values(values.data(), layout, framing, channels, result);
}

}  // namespace convoy
