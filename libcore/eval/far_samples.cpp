#include "eval/far_samples.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kMostNamedFarInputs = 5;

bool is_far_outside(double value, const RangePair& input) {
  const ValueRange& range = input.trained;
  // A constant column may be float32 in one data set and float64 in the other.
  const double margin = range.min < range.max ? range.max - range.min : 1e-6 * std::abs(range.max);
  const RangePair alone{.time = input.time, .trained = range, .found = {value, value}};
  return value < range.min - margin || value > range.max + margin || alone.is_on_other_scale();
}

}  // namespace

FarSamples::FarSamples(const Preprocessing& model, const Dataset& data) {
  const std::vector<size_t> indices = match_inputs(model, data);
  for (size_t i = 0; i < indices.size(); ++i) {
    ScaleComparison comparison = compare_scales(model.inputs[i], data.input(indices[i]), model.any_scale);
    Field field{data.input(indices[i]), comparison.factor};
    const InputForm& form = field.data.form();
    for (RangePair& input : comparison.pairs) {
      if (!input.is_on_other_scale() && !is_far_outside(input.found.min, input) &&
          !is_far_outside(input.found.max, input))
        continue;
      if (input.source != kAllChannels) {
        field.input_of_channel.resize(form.channels(), -1);
        field.input_of_channel[input.source] = static_cast<int32_t>(field.far_inputs.size());
      }
      if (indices.size() > 1 && form.kind != InputKind::Table)
        input.name = input.source == kAllChannels ? form.name : form.name + ' ' + input.name;
      field.far_inputs.push_back(std::move(input));
    }
    if (!field.far_inputs.empty()) fields_.push_back(std::move(field));
  }
}

std::string FarSamples::describe() const {
  const RangePair& first = fields_.front().far_inputs.front();
  int64_t more = -1;
  for (const Field& field : fields_) more += std::ssize(field.far_inputs);
  return fmt::format("{} has {} from {}, far outside the training data's {}{}", fields_.front().data.name(),
                     first.phrase, first.text_of(first.found), first.text_of(first.trained),
                     more > 0 ? fmt::format(", and {} like it", count_text(more, "more input")) : "");
}

std::string FarSamples::names_in(const Sample& sample) const {
  std::vector<std::string_view> names;
  for (const Field& field : fields_) {
    const auto check = [&](int64_t channel, double value) {
      const int32_t index = field.input_of_channel.empty() ? 0 : field.input_of_channel[channel];
      if (index < 0 || std::isnan(value) || names.size() == kMostNamedFarInputs) return;
      const RangePair& input = field.far_inputs[index];
      if ((input.is_on_other_scale() || is_far_outside(value * field.factor, input)) &&
          std::ranges::count(names, input.name) == 0)
        names.push_back(input.name);
    };
    for_each_value(field.data.form(), sample.inputs[field.data.index], sample.tiles, 1, check);
  }
  return fmt::format("{}", fmt::join(names, ";"));
}

}  // namespace convoy
