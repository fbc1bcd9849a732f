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

FarSamples::FarSamples(const Preprocessing& model, const Dataset& data) : data_(data) {
  ScaleComparison comparison = compare_scales(model, data);
  factor_ = comparison.factor;
  for (RangePair& input : comparison.inputs) {
    if (!input.is_on_other_scale() && !is_far_outside(input.found.min, input) &&
        !is_far_outside(input.found.max, input))
      continue;
    if (input.source != kAllChannels) {
      input_of_channel_.resize(data.schema().channels(), -1);
      input_of_channel_[input.source] = static_cast<int32_t>(far_inputs_.size());
    }
    far_inputs_.push_back(std::move(input));
  }
}

std::string FarSamples::describe() const {
  const RangePair& first = far_inputs_.front();
  const int64_t more = std::ssize(far_inputs_) - 1;
  return fmt::format("{} has {} from {}, far outside the training data's {}{}", data_.name(), first.phrase,
                     first.text_of(first.found), first.text_of(first.trained),
                     more > 0 ? fmt::format(", and {} like it", count_text(more, "more input")) : "");
}

std::string FarSamples::names_at(int64_t position) {
  for (; position >= block_positions_.end; ++next_block_) {
    block_positions_ = {block_positions_.end, block_positions_.end + data_.blocks()[next_block_].samples};
    block_.reset();
  }
  if (!block_) block_ = data_.read_block(next_block_ - 1);

  std::vector<std::string_view> names;
  for_each_value(data_.schema(), (*block_)[position - block_positions_.begin].input, 1,
                 [&](int64_t channel, double value) {
                   const int32_t index = input_of_channel_.empty() ? 0 : input_of_channel_[channel];
                   if (index < 0 || std::isnan(value) || names.size() == kMostNamedFarInputs) return;
                   const RangePair& input = far_inputs_[index];
                   if ((input.is_on_other_scale() || is_far_outside(value * factor_, input)) &&
                       std::ranges::count(names, input.name) == 0)
                     names.push_back(input.name);
                 });
  return fmt::format("{}", fmt::join(names, ";"));
}

}  // namespace convoy
