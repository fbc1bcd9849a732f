#include "data/encoding/preprocessing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/token_inputs.h"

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
Scaling scale_by_peaks(const DatasetInput& data) {
  Scaling scaling = divide_by(1, data.form().channels());
  for (const auto& [index, peak] : data.statistics().peaks) {
    if (peak >= std::numeric_limits<float>::min()) scaling.deviation[index - data.form().first_index] = peak;
  }
  return scaling;
}

void fit_columns(InputEncoding& fitted, const DatasetInput& data) {
  for (size_t i = 0; i < fitted.form.columns.size(); ++i) {
    const Moments& moments = data.statistics().moments[i];
    Column& column = fitted.form.columns[i];
    std::vector<std::string>& categories = column.categories;
    const std::vector<Cycle>& cycles = fitted.cycles.emplace_back(choose_cycles(column.time, moments));
    if (column.time != TimeKind::None) scale_seconds(fitted.scaling, i, moments, column.has_dates(), cycles);
    fitted.fill.push_back(categories.empty() ? static_cast<float>(moments.mean - fitted.scaling.offset_of(i)) : 0);
    fitted.has_indicator.push_back(moments.count < data.samples());
    if (categories.empty()) continue;

    fitted.scaling.mean[i] = 0;
    fitted.scaling.deviation[i] = 1;
    if (!fitted.scaling.offset.empty()) fitted.scaling.offset[i] = 0;
    // A category that training never sees would keep its random weights.
    std::vector<std::string> seen;
    for (size_t category = 0; category < categories.size(); ++category) {
      if (data.statistics().category_counts[i][category] > 0) seen.push_back(categories[category]);
    }
    if (!seen.empty()) categories = std::move(seen);
  }
}

}  // namespace

Shape InputEncoding::network_shape() const {
  if (form.kind != InputKind::Table) return form.shape;
  int64_t width = 0;
  for (size_t i = 0; i < form.columns.size(); ++i) {
    if (is_embedded(i)) continue;
    width += std::max<int64_t>(1, std::ssize(form.columns[i].categories)) + (has_indicator[i] ? 1 : 0);
    for (const Cycle& cycle : cycles[i]) width += cycle.features();
  }
  return {width};
}

bool Preprocessing::takes_patches(const InputEncoding& encoding) const {
  const Shape& first = input().form.shape;
  return slides_window && encoding.form.shape.size() == first.size() &&
         extent_of(encoding.form.shape) == extent_of(first);
}

std::vector<NamedShape> Preprocessing::network_inputs() const {
  if (!inputs.empty() && input().form.is_text()) {
    const int64_t tokens = input().form.shape[0];
    return {{kTokenIdsName, {tokens}}, {kTokenMaskName, {1, tokens}}, {kTokenTypesName, {tokens}}};
  }
  std::vector<NamedShape> named;
  for (const InputEncoding& encoding : inputs) {
    if (const Shape shape = encoding.network_shape(); shape[0] > 0) named.push_back({encoding.form.name, shape});
    for (const size_t column : encoding.embedded) named.push_back({encoding.form.columns[column].name, {1}});
  }
  return named;
}

Shape Preprocessing::output_shape() const {
  if (targets.kind == TargetKind::NextToken) return {targets.vocabulary, input().form.shape[0]};
  Shape shape = targets.per_pixel ? input().form.shape : Shape(1);
  shape[0] = targets.outputs();
  return shape;
}

InputEncoding fit_encoding(const DatasetInput& data, Normalize normalize) {
  const InputForm& form = data.form();
  InputEncoding fitted{.form = form, .normalize = normalize};
  if (form.is_text()) return fitted;
  if (normalize != Normalize::Auto) {
    fitted.scaling = divide_by(normalize == Normalize::Unit ? 255 : 1, form.channels());
  } else {
    fitted.scaling =
        form.kind == InputKind::Sparse ? scale_by_peaks(data) : standardise(data.statistics().moments, form.dtype);
  }
  fit_columns(fitted, data);
  return fitted;
}

Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize) {
  const Schema& schema = data.schema();
  const std::vector<Moments>& targets = data.statistics().targets;
  Preprocessing fitted{.inputs = {},
                       .targets = schema.targets,
                       .numbers = normalize == Normalize::Auto ? standardise(targets, schema.target_dtype)
                                                               : divide_by(1, targets.size()),
                       .settings = schema.settings,
                       .slides_window = schema.targets.per_pixel};
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    // The other choices state numbers, which are those of the first input.
    const bool is_for_all = i == 0 || normalize == Normalize::None;
    fitted.inputs.push_back(fit_encoding(data.input(i), is_for_all ? normalize : Normalize::Auto));
  }
  return fitted;
}

std::vector<size_t> match_inputs(const Preprocessing& model, const Dataset& data) {
  const std::vector<InputForm>& stored = data.schema().inputs;
  if (model.inputs.size() == 1 && stored.size() == 1) return {0};
  std::vector<std::string> names(stored.size());
  std::ranges::transform(stored, names.begin(), &InputForm::name);
  std::vector<size_t> fields;
  for (const InputEncoding& encoding : model.inputs) {
    const int32_t field = match_typed_names({encoding.form.name}, names)[0];
    if (field < 0) {
      throw Error(fmt::format("{} lacks the input {}, which the model needs; it has {}", data.name(),
                              in_quotes(encoding.form.name), data.schema().describe()),
                  "shard it with --like and the model, or name each input with --array");
    }
    fields.push_back(field);
  }
  if (model.targets.per_pixel && fields[0] != 0) {
    throw Error(fmt::format("the model predicts for each pixel of {}, but the first input of {} is {}",
                            in_quotes(model.input().form.name), data.name(), in_quotes(names[0])),
                "shard it with its --array options in the model's order");
  }
  return fields;
}

}  // namespace convoy
