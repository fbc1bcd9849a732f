#include "data/encoding/value_ranges.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/encoding/table_columns.h"
#include "data/format/listed_array.h"

namespace convoy {
namespace {

/// Arrays with more channels get one range for all: they are spectra or flattened images, whose values share a unit.
constexpr int64_t kMostRangedChannels = 4096;

constexpr int64_t kProbedBlocks = 8;
constexpr int64_t kProbedValuesInBlock = int64_t{1} << 15;
constexpr int64_t kMostProbedBytes = int64_t{16} << 20;
constexpr int64_t kFewestForTypical = 10;

using Magnitudes = std::vector<double>;

void add_magnitude(Magnitudes& magnitudes, double value) {
  if (std::isfinite(value) && value != 0) magnitudes.push_back(std::abs(value));
}

double median_magnitude(Magnitudes magnitudes, int64_t fewest) {
  if (std::ssize(magnitudes) < fewest) return 0;
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

ValueRange range_of(const Moments& moments) {
  return moments.count > 0 ? ValueRange{moments.min, moments.max} : ValueRange();
}

Moments all_input_moments(const DatasetInput& data) {
  Moments all;
  for (const Moments& channel : data.statistics().moments) all.merge(channel);
  for (const auto& [index, peak] : data.statistics().peaks) all.merge({.count = 1, .min = -peak, .max = peak});
  return all;
}

}  // namespace

void BlockProbe::visit(size_t input, FunctionRef<void(const Sample&, int64_t)> take) {
  const int64_t blocks = std::ssize(data_.blocks());
  const int64_t probes = blocks_.empty() ? std::min(blocks, kProbedBlocks) : 0;
  for (int64_t probe = 0, bytes = 0; probe < probes && bytes < kMostProbedBytes; ++probe) {
    blocks_.push_back(data_.read_block(probe * blocks / probes));
    bytes += data_.blocks()[probe * blocks / probes].body_bytes;
  }
  for (const Block& block : blocks_) {
    const int64_t stride =
        1 + std::ssize(block.inputs(input)) / size_of(data_.input(input).form().dtype) / kProbedValuesInBlock;
    const int64_t sample_stride = std::min(stride, block.size());
    for (int64_t i = 0; i < block.size(); i += sample_stride) take(block[i], stride / sample_stride);
  }
}

std::vector<int32_t> range_sources(const InputEncoding& model, const DatasetInput& data) {
  const InputForm& form = data.form();
  const int64_t channels = model.form.channels();
  if (model.form.kind == InputKind::Table || form.kind == InputKind::Table) return match_columns(model, data);
  const auto is_array = [](InputKind kind) { return is_one_of(kind, InputKind::Array, InputKind::Raster); };
  if (!is_array(model.form.kind) || !is_array(form.kind) || channels > kMostRangedChannels ||
      channels != form.channels())
    return {kAllChannels};
  std::vector<int32_t> sources(channels);
  std::iota(sources.begin(), sources.end(), 0);
  return sources;
}

std::vector<ValueRange> measure_ranges(const InputEncoding& model, const DatasetInput& data, BlockProbe* probe) {
  const InputForm& form = data.form();
  if (form.is_text()) return {};
  const std::vector<int32_t> sources = range_sources(model, data);
  const bool is_pooled = sources.front() == kAllChannels;
  const bool has_pixels_at_hand = form.kind != InputKind::Image;
  std::vector<Magnitudes> inputs(is_pooled ? 1 : form.channels());
  if (probe != nullptr && has_pixels_at_hand) {
    probe->visit(data.index, [&](const Sample& sample, int64_t stride) {
      for_each_value(form, sample.inputs[data.index], sample.tiles, stride,
                     [&](int64_t channel, double value) { add_magnitude(inputs[is_pooled ? 0 : channel], value); });
    });
  }
  std::vector<ValueRange> ranges;
  for (const int32_t source : sources) {
    const Moments moments = is_pooled ? all_input_moments(data) : data.statistics().moments[source];
    // Image files are not decoded for this, so their root mean square stands in for the median.
    ranges.emplace_back(range_of(moments)).typical =
        has_pixels_at_hand ? median_magnitude(inputs[is_pooled ? 0 : source], kFewestForTypical)
                           : std::hypot(moments.mean, moments.deviation());
  }
  return ranges;
}

std::vector<ValueRange> measure_target_ranges(const Targets& model, const Dataset& data, BlockProbe* probe) {
  const Schema& schema = data.schema();
  std::vector<Magnitudes> targets(data.statistics().targets.size());
  if (targets.empty()) return {};
  if (probe != nullptr && !schema.targets.per_pixel) {
    probe->visit(0, [&](const Sample& sample, int64_t /*stride*/) {
      for (int64_t i = 0; i < std::ssize(targets); ++i)
        add_magnitude(targets[i], load_number(sample.target, schema.target_dtype, i));
    });
  }
  std::vector<ValueRange> ranges;
  for (const int32_t source : match_distinct_names(model.names, schema.targets.names)) {
    ValueRange& range = ranges.emplace_back();
    if (source < 0) continue;
    range = range_of(data.statistics().targets[source]);
    range.typical = median_magnitude(targets[source], kFewestForTypical);
  }
  return ranges;
}

ValueRange pool_ranges(const std::vector<ValueRange>& ranges) {
  ValueRange all = ranges.at(0);
  Magnitudes typicals;
  for (const ValueRange& range : ranges) {
    all = {std::min(all.min, range.min), std::max(all.max, range.max)};
    add_magnitude(typicals, range.typical);
  }
  all.typical = median_magnitude(std::move(typicals), 1);
  return all;
}

void for_each_value(const InputForm& form, ByteView input, const TileSource* tiles, int64_t stride,
                    FunctionRef<void(int64_t, double)> take) {
  if (form.kind == InputKind::Image) {
    const auto summary = load<ImageSummary>(input.data());
    for (int64_t channel = 0; channel < form.channels(); ++channel) {
      take(channel, summary.channels[channel].min);
      take(channel, summary.channels[channel].max);
    }
    return;
  }
  if (form.kind == InputKind::Raster) {
    const Raster raster(input, form, tiles);
    Box middle;
    for (size_t axis = 0; axis < 3; ++axis)
      middle.axes[axis] = {raster.extent()[axis] / 2, raster.extent()[axis] / 2 + 1};
    return raster.for_each_part(middle, [&](const Box& part, ByteView values) {
      for_each_value({.shape = {form.channels(), part.pixels()}, .dtype = form.dtype}, values, nullptr, stride, take);
    });
  }
  // A sparse row has the same layout as a ListedArray.
  const bool is_list = form.kind == InputKind::Sparse || ArrayStorage(form).is_list(input);
  const ListedArray list{input, form.dtype};
  const int64_t count = is_list ? list.size() : element_count(form.shape);
  const int64_t run = is_list ? 1024 : round_up(1024, form.channels());
  std::vector<double> values;
  for (int64_t first = 0; first < count; first += stride * run) {
    values.resize(std::min(run, count - first));
    decode_values(form.dtype, (is_list ? list.values() : input.data()) + first * size_of(form.dtype), values);
    for (int64_t i = 0; i < std::ssize(values); ++i)
      take((is_list ? list.place(first + i) : i) % form.channels(), values[i]);
  }
}

}  // namespace convoy
