#include "data/encoding/scale_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

/// The ratio that counts as another scale. It is above any ordinary drift and the 16 between 12-bit and 16-bit pixels,
/// and below the 100 between fractions and percentages.
constexpr double kOtherScaleRatio = 20;

double largest_magnitude(const ValueRange& range) { return std::max(-range.min, range.max); }
double least_magnitude(const ValueRange& range) { return std::max({0.0, range.min, -range.max}); }

bool dwarfs(const ValueRange& large, const ValueRange& small) {
  if (largest_magnitude(small) == 0) return false;
  return least_magnitude(large) > kOtherScaleRatio * largest_magnitude(small) ||
         (small.typical > 0 && large.typical > std::max(kOtherScaleRatio * small.typical, largest_magnitude(small)));
}

/// Whether dwarfs() could hold either way once the data's typical value is known.
bool hangs_on_typical(const RangePair& pair) {
  const double largest = largest_magnitude(pair.found);
  return pair.trained.typical > 0 &&
         (largest < pair.trained.typical ||
          largest > std::max(kOtherScaleRatio * pair.trained.typical, largest_magnitude(pair.trained)));
}

/// A model from before ranges were recorded has none, but its scaling of pixels tells their size.
std::vector<ValueRange> trained_input_ranges(const InputEncoding& model) {
  if (!model.ranges.empty() || !model.form.is_image()) return model.ranges;
  const bool tells_size = model.normalize != Normalize::None && model.normalize != Normalize::Unit;
  if (model.form.kind == InputKind::Image) return {{0, 255, tells_size ? implied_range(model.scaling).typical : 128}};
  return tells_size ? std::vector{implied_range(model.scaling)} : std::vector<ValueRange>();
}

RangePair name_input(const InputForm& input, size_t index, bool is_pooled) {
  if (input.kind == InputKind::Table) {
    const Column& column = input.columns[index];
    return {.name = column.name, .phrase = "the column " + in_quotes(column.name), .time = column.time};
  }
  if (is_pooled || input.channels() == 1) return {"input", input.is_image() ? "the pixels" : "the values"};
  const std::string name = fmt::format("{} {}", input.is_image() ? "channel" : "feature", index + 1);
  return {name, name};
}

ScaleComparison pair_ranges(const InputEncoding& model, const DatasetInput& data, BlockProbe* probe) {
  ScaleComparison comparison;
  std::vector<ValueRange> trained = trained_input_ranges(model);
  if (trained.empty()) return comparison;
  std::vector<int32_t> sources = range_sources(model, data);
  std::vector<ValueRange> found = measure_ranges(model, data, probe);
  if (trained.size() != sources.size()) {
    trained = {pool_ranges(trained)};
    found = {pool_ranges(found)};
    sources = {kAllChannels};
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (model.form.kind == InputKind::Table && model.form.columns[i].is_categorical()) continue;
    if (sources[i] != kAllChannels && data.statistics().moments[sources[i]].count == 0) continue;
    RangePair& pair = comparison.pairs.emplace_back(name_input(model.form, i, sources[i] == kAllChannels));
    if (data.dataset.schema().inputs.size() > 1) pair.phrase += " of " + in_quotes(model.form.name);
    pair.source = sources[i];
    pair.trained = trained[i];
    pair.found = found[i];
  }
  return comparison;
}

ScaleComparison pair_target_ranges(const Preprocessing& model, const Dataset& data, BlockProbe* probe) {
  ScaleComparison comparison;
  if (model.target_ranges.empty()) return comparison;
  const std::vector<ValueRange> found = measure_target_ranges(model.targets, data, probe);
  for (size_t i = 0; i < std::min(found.size(), model.target_ranges.size()); ++i) {
    comparison.pairs.push_back({.phrase = "the target " + in_quotes(model.targets.names[i]),
                                .trained = model.target_ranges[i],
                                .found = found[i]});
  }
  return comparison;
}

/// The value of white, 1, 255 or 65,535, if pixels come within half of it; else 0.
double white_of(const std::vector<RangePair>& pairs, ValueRange RangePair::*side) {
  std::vector<ValueRange> ranges;
  for (const RangePair& pair : pairs) ranges.push_back(pair.*side);
  const ValueRange all = pool_ranges(ranges);
  for (const double white : {1, 255, 65'535}) {
    if (all.min >= 0 && all.max > white / 2 && all.max <= white) return white;
  }
  return 0;
}

void convert_pixels(ScaleComparison& comparison, const InputEncoding& model, const InputForm& form) {
  if (!model.form.is_image() || !form.is_image() ||
      std::ranges::none_of(comparison.pairs, &RangePair::is_on_other_scale))
    return;
  const double found = form.dtype == DType::U8 ? 255 : white_of(comparison.pairs, &RangePair::found);
  const double trained = white_of(comparison.pairs, &RangePair::trained);
  if (found == 0 || trained == 0 || (found == 1 && !is_floating(form.dtype))) return;
  ScaleComparison converted = comparison;
  converted.factor = trained / found;
  for (RangePair& pair : converted.pairs) {
    for (double* value : {&pair.found.min, &pair.found.max, &pair.found.typical}) *value *= converted.factor;
  }
  if (std::ranges::none_of(converted.pairs, &RangePair::is_on_other_scale)) comparison = std::move(converted);
}

}  // namespace

bool RangePair::is_on_other_scale() const {
  return time == TimeKind::None && (dwarfs(found, trained) || dwarfs(trained, found));
}

std::string RangePair::text_of(const ValueRange& range) const {
  const auto end = [&](double value) {
    if (time != TimeKind::None) return time_text(value, time);
    return fmt::format("{:.{}g}", value, needs_float64(range.min, range.max) ? 15 : 6);
  };
  return fmt::format("{} to {}", end(range.min), end(range.max));
}

ScaleComparison compare_scales(const InputEncoding& model, const DatasetInput& data, bool any_scale) {
  BlockProbe probe(data.dataset);
  ScaleComparison comparison = pair_ranges(model, data, nullptr);
  if (std::ranges::any_of(comparison.pairs, hangs_on_typical)) comparison = pair_ranges(model, data, &probe);
  if (!any_scale) convert_pixels(comparison, model, data.form());
  return comparison;
}

ScaleComparison compare_target_scales(const Preprocessing& model, const Dataset& data) {
  BlockProbe probe(data);
  ScaleComparison comparison = pair_target_ranges(model, data, nullptr);
  if (std::ranges::none_of(comparison.pairs, hangs_on_typical)) return comparison;
  return pair_target_ranges(model, data, &probe);
}

void require_same_scale(const ScaleComparison& comparison, bool any_scale, const Dataset& data,
                        std::string_view expectation) {
  if (const double factor = comparison.factor; factor != 1) {
    note(fmt::format("the pixels of {} are {} by {:g}, to fit the scale that {}", data.name(),
                     factor > 1 ? "multiplied" : "divided", std::max(factor, 1 / factor), expectation));
  }
  const auto odd = std::ranges::find_if(comparison.pairs, &RangePair::is_on_other_scale);
  if (any_scale || odd == comparison.pairs.end()) return;
  const std::string message =
      fmt::format("{} is on another scale: it has {} from {}, but {} {}", data.name(), odd->phrase,
                  odd->text_of(odd->found), expectation, odd->text_of(odd->trained));
  if (data.samples() > 1)
    throw Error(message, "give both the same units; if the values really are so, add --any-scale");
  warn(message);
}

ValueRange implied_range(const Scaling& scaling) {
  std::vector<ValueRange> channels;
  for (size_t i = 0; i < scaling.mean.size(); ++i) {
    const double mean = scaling.offset_of(i) + scaling.mean[i];
    const double deviation = scaling.deviation[i];
    channels.push_back({mean - 3 * deviation, mean + 3 * deviation, std::hypot(mean, deviation)});
  }
  return pool_ranges(channels);
}

Scaling convert_scaling(Scaling scaling, double factor) {
  for (float& mean : scaling.mean) mean = static_cast<float>(mean / factor);
  for (float& deviation : scaling.deviation) deviation = static_cast<float>(deviation / factor);
  for (double& offset : scaling.offset) offset /= factor;
  return scaling;
}

}  // namespace convoy
