#include "model_source/item_survey.h"

#include <algorithm>
#include <cmath>

#include "data/encoding/input_encoder.h"
#include "data/encoding/value_ranges.h"

namespace convoy {
namespace {

Moments moments_of_one(double value) { return {1, value, 0, value, value}; }

/// `item` in units of each feature's `sizes`, and then at a length of 1.
std::vector<double> direction_of(std::span<const float> item, const std::vector<Moments>& sizes) {
  std::vector<double> direction;
  double length = 0;
  for (size_t i = 0; i < item.size(); ++i) {
    const double unit = std::hypot(sizes[i].mean, sizes[i].deviation());
    length = std::hypot(length, direction.emplace_back(unit > 0 ? item[i] / unit : 0));
  }
  for (double& value : direction) value = length > 0 ? value / length : 0;
  return direction;
}

}  // namespace

ItemSurvey::ItemSurvey(const std::vector<DatasetInput>& inputs, int64_t items) : items_(items) {
  BlockProbe probe(inputs[0].dataset);
  for (const DatasetInput& input : inputs) {
    const InputEncoding plain = fit_encoding(input, Normalize::None);
    const std::unique_ptr<InputEncoder> encoder = input.form().kind == InputKind::Raster
                                                      ? make_window_encoder(plain, input, {}, false)
                                                      : make_array_encoder(plain, input);
    Values& values = inputs_.emplace_back(Values{element_count(input.form().shape) / items, {}});
    probe.visit(inputs[0].index, [&](const Sample& sample, int64_t /*stride*/) {
      const size_t end = values.all.size();
      values.all.resize(end + values.features * items);
      encoder->encode(sample.inputs[input.index], {RandomKey(0), sample.tiles}, &values.all[end]);
    });
  }
}

std::vector<bool> ItemSurvey::nonzero_items(size_t input) const {
  const Values& values = inputs_[input];
  std::vector<bool> counts(values.all.size() / values.features);
  for (size_t item = 0; item < counts.size(); ++item)
    counts[item] = std::ranges::any_of(values.of(item), [](float value) { return value != 0; });
  return counts;
}

bool ItemSurvey::is_padded_at_end(const std::vector<bool>& counts) const {
  bool ends_early = false;
  for (size_t item = 1; item < counts.size(); ++item) {
    if (item % items_ == 0 || counts[item] == counts[item - 1]) continue;
    if (counts[item]) return false;
    ends_early = true;
  }
  return ends_early;
}

std::vector<Moments> ItemSurvey::moments(size_t input, const std::vector<bool>& counts) const {
  std::vector<Moments> features(inputs_[input].features);
  for (size_t item = 0; item < counts.size(); ++item) {
    for (size_t i = 0; i < features.size() && counts[item]; ++i)
      features[i].merge(moments_of_one(inputs_[input].of(item)[i]));
  }
  return features;
}

// In a random order, the squared steps between neighbours add up to twice the squared distances from the sample's mean.
// Only the items' directions count, because particles are often sorted by their size.
bool ItemSurvey::is_smooth(const std::vector<bool>& counts) const {
  const std::vector<Moments> sizes = moments(0, counts);
  std::vector<double> steps(sizes.size());
  std::vector<double> distances(sizes.size());
  for (size_t first = 0; first < counts.size(); first += items_) {
    std::vector<Moments> own(sizes.size());
    std::vector<double> previous;
    for (size_t item = first; item < first + items_; ++item) {
      if (!counts[item]) continue;
      std::vector<double> direction = direction_of(inputs_[0].of(item), sizes);
      for (size_t i = 0; i < own.size(); ++i) own[i].merge(moments_of_one(direction[i]));
      for (size_t i = 0; i < previous.size(); ++i) steps[i] += std::pow(direction[i] - previous[i], 2);
      previous = std::move(direction);
    }
    for (size_t i = 0; i < own.size(); ++i) distances[i] += own[i].squares;
  }
  size_t rough = 0;
  for (size_t i = 0; i < steps.size(); ++i) rough += steps[i] > distances[i] ? 1 : 0;
  return 4 * rough < steps.size();
}

}  // namespace convoy
