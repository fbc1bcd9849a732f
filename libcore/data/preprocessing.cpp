#include "data/preprocessing.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/console.h"

namespace convoy {
namespace {

Scaling standardise(const std::vector<Moments>& channels) {
  Scaling scaling;
  for (const Moments& moments : channels) {
    const auto deviation = static_cast<float>(moments.deviation());
    scaling.mean.push_back(static_cast<float>(moments.mean));
    scaling.deviation.push_back(deviation >= std::numeric_limits<float>::min() ? deviation : 1);
  }
  return scaling;
}

/// Values become float32 before their mean is taken off, so a small spread on a large offset is rounded away.
void warn_of_lost_spread(const std::vector<Moments>& channels) {
  for (size_t i = 0; i < channels.size(); ++i) {
    const Moments& moments = channels[i];
    if (moments.deviation() == 0 ||
        moments.deviation() > 8 * std::numeric_limits<float>::epsilon() * std::abs(moments.mean))
      continue;
    warn(fmt::format(
        "feature {} varies by {:g} around {:g}, too little for float32 to keep; subtract the offset from it", i + 1,
        moments.deviation(), moments.mean));
    return;
  }
}

Scaling divide_by(float divisor, size_t channels) {
  return {std::vector<float>(channels, 0), std::vector<float>(channels, divisor)};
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
    std::vector<std::string>& categories = fitted.input.columns[i].categories;
    fitted.fill.push_back(categories.empty() ? static_cast<float>(moments.mean) : 0);
    fitted.has_indicator.push_back(moments.count < data.samples());
    if (categories.empty()) continue;

    fitted.inputs.mean[i] = 0;
    fitted.inputs.deviation[i] = 1;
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
  return {width};
}

Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize) {
  const Schema& schema = data.schema();
  const Statistics& statistics = data.statistics();
  Preprocessing fitted{
      .input = static_cast<const InputForm&>(schema), .targets = schema.targets, .normalize = normalize};
  if (normalize == Normalize::Auto) {
    warn_of_lost_spread(statistics.inputs);
    fitted.inputs = schema.kind == InputKind::Sparse ? scale_by_peaks(data) : standardise(statistics.inputs);
    fitted.numbers = standardise(statistics.targets);
  } else {
    fitted.inputs = divide_by(normalize == Normalize::Unit ? 255 : 1, schema.channels());
    fitted.numbers = divide_by(1, statistics.targets.size());
  }
  fit_columns(fitted, data);
  return fitted;
}

}  // namespace convoy
