#include "data/encoding/preprocessing.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace convoy {
namespace {

/// Whether narrowing to float32 would leave under about 8,000 steps to a standard deviation.
bool is_blurred_by_float32(const Moments& moments, DType dtype) {
  constexpr double kLargestMeanInDeviations = 1024;
  const bool loses_digits = dtype == DType::F64 || (!is_floating(dtype) && std::abs(moments.mean) > (1 << 23));
  return loses_digits && moments.deviation() > 0 &&
         std::abs(moments.mean) > kLargestMeanInDeviations * moments.deviation();
}

void standardise_channel(Scaling& scaling, size_t channel, const Moments& moments, bool takes_offset) {
  const auto deviation = static_cast<float>(moments.deviation());
  scaling.deviation[channel] = deviation >= std::numeric_limits<float>::min() ? deviation : 1;
  scaling.mean[channel] = takes_offset ? 0 : static_cast<float>(moments.mean);
  if (!takes_offset) return;
  scaling.offset.resize(scaling.mean.size());
  scaling.offset[channel] = moments.mean;
}

/// Seconds are no unit that the user chose, so dates and times are scaled whatever --normalize says.
void scale_seconds(Scaling& scaling, size_t column, const Moments& seconds, bool are_dates,
                   const std::vector<Cycle>& cycles) {
  // The yearly cycle is slow enough to absorb part of a trend of its own size, and would not extrapolate that part. So
  // beside a yearly cycle the trend gets a larger standard deviation.
  constexpr float kTrendDeviation = 3;
  // A column with one value in all the training data teaches nothing, so any other value must also become 0.
  constexpr float kSilencingDivisor = 1e30F;
  standardise_channel(scaling, column, seconds, are_dates);
  if (std::ranges::any_of(cycles, &Cycle::is_damped)) scaling.deviation[column] /= kTrendDeviation;
  if (seconds.deviation() == 0) scaling.deviation[column] = kSilencingDivisor;
}

Scaling divide_by(float divisor, size_t channels) {
  return {std::vector<float>(channels, 0), std::vector<float>(channels, divisor)};
}

Scaling standardise(const std::vector<Moments>& channels, DType dtype) {
  Scaling scaling = divide_by(1, channels.size());
  for (size_t i = 0; i < channels.size(); ++i)
    standardise_channel(scaling, i, channels[i], is_blurred_by_float32(channels[i], dtype));
  return scaling;
}

/// Sparse rows are scaled and never centred, so that their zeros stay zeros.
Scaling scale_by_peaks(const Dataset& data) {
  Scaling scaling = divide_by(1, data.schema().channels());
  for (const auto& [index, peak] : data.statistics().peaks) {
    if (peak >= std::numeric_limits<float>::min()) scaling.deviation[index - data.schema().first_index] = peak;
  }
  return scaling;
}

void fit_columns(Preprocessing& fitted, const Dataset& data) {
  for (size_t i = 0; i < fitted.input.columns.size(); ++i) {
    const Moments& moments = data.statistics().inputs[i];
    Column& column = fitted.input.columns[i];
    std::vector<std::string>& categories = column.categories;
    const std::vector<Cycle>& cycles = fitted.cycles.emplace_back(choose_cycles(column.time, moments));
    if (column.time != TimeKind::None) scale_seconds(fitted.inputs, i, moments, column.has_dates(), cycles);
    fitted.fill.push_back(categories.empty() ? static_cast<float>(moments.mean - fitted.inputs.offset_of(i)) : 0);
    fitted.has_indicator.push_back(moments.count < data.samples());
    if (categories.empty()) continue;

    fitted.inputs.mean[i] = 0;
    fitted.inputs.deviation[i] = 1;
    if (!fitted.inputs.offset.empty()) fitted.inputs.offset[i] = 0;
    // A category that training never sees would keep its random weights.
    std::vector<std::string> seen;
    for (size_t category = 0; category < categories.size(); ++category) {
      if (data.statistics().category_counts[i][category] > 0) seen.push_back(categories[category]);
    }
    if (!seen.empty()) categories = std::move(seen);
  }
}

}  // namespace

Shape Preprocessing::network_shape() const {
  if (input.kind != InputKind::Table) return input.shape;
  int64_t width = std::count(has_indicator.begin(), has_indicator.end(), true);
  for (const Column& column : input.columns) width += std::max<int64_t>(1, std::ssize(column.categories));
  for (const std::vector<Cycle>& own : cycles) {
    for (const Cycle& cycle : own) width += cycle.features();
  }
  return {width};
}

Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize) {
  const Schema& schema = data.schema();
  const Statistics& statistics = data.statistics();
  Preprocessing fitted{
      .input = static_cast<const InputForm&>(schema), .targets = schema.targets, .normalize = normalize};
  if (normalize == Normalize::Auto) {
    fitted.inputs =
        schema.kind == InputKind::Sparse ? scale_by_peaks(data) : standardise(statistics.inputs, schema.dtype);
    fitted.numbers = standardise(statistics.targets, schema.target_dtype);
  } else {
    fitted.inputs = divide_by(normalize == Normalize::Unit ? 255 : 1, schema.channels());
    fitted.numbers = divide_by(1, statistics.targets.size());
  }
  fit_columns(fitted, data);
  return fitted;
}

}  // namespace convoy
