#include "eval/predictions_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/io/csv.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"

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

constexpr int64_t kGatheredRowBytes = int64_t{8} << 20;

void add_text_field(std::string& line, std::string_view text) {
  line += ',';
  append_csv_text(line, text);
}

template <typename Values>
void add_number_fields(std::string& line, const Values& values, DType dtype) {
  for (const double value : values) {
    line += ',';
    append_csv_number(line, value, dtype);
  }
}

}  // namespace

FarSamples::FarSamples(const Preprocessing& model, const Dataset& data)
    : data_(data), field_(match_inputs(model, data)[0]) {
  ScaleComparison comparison = compare_scales(model.input(), data.input(field_), model.any_scale);
  factor_ = comparison.factor;
  for (RangePair& input : comparison.pairs) {
    if (!input.is_on_other_scale() && !is_far_outside(input.found.min, input) &&
        !is_far_outside(input.found.max, input))
      continue;
    if (input.source != kAllChannels) {
      input_of_channel_.resize(data.input(field_).form().channels(), -1);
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
  const Sample sample = (*block_)[position - block_positions_.begin];
  for_each_value(data_.input(field_).form(), sample.inputs[field_], sample.tiles, 1,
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

PredictionsFile::PredictionsFile(const Dataset& data, const Preprocessing& model, int ranks)
    : schema_(data.schema()),
      targets_(model.targets),
      prediction_dtype_(model.numbers.dtype()),
      far_(model, data),
      most_waiting_bytes_(ceil_div(kGatheredRowBytes, ranks)) {
  if (far_.any()) warn(far_.describe() + "; the last column of the predictions, out_of_range, marks such rows");
}

std::string PredictionsFile::header() const {
  std::string line = "id";
  const auto add_for_each_name = [&](const std::string& prefix) {
    for (const std::string& name : targets_.names) add_text_field(line, prefix + name);
  };
  if (targets_.kind == TargetKind::Class) {
    line += has_labels() ? ",label,prediction" : ",prediction";
    add_for_each_name("p_");
  } else if (targets_.outputs() == 1) {
    line += has_labels() ? ",target,prediction" : ",prediction";
  } else {
    if (has_labels()) add_for_each_name("target_");
    add_for_each_name("prediction_");
  }
  return line + (far_.any() ? ",out_of_range\n" : "\n");
}

void PredictionsFile::add(const Batch& batch, int64_t index, const Answer& answer) {
  const int64_t source = batch.sources[index];
  const auto target = std::span(batch.plain_targets).subspan(index * targets_.values(), targets_.values());
  line_.clear();
  append_csv_text(line_, batch.ids[index].empty() ? schema_.row_name(source) : batch.ids[index]);
  if (targets_.kind == TargetKind::Class) {
    if (has_labels()) add_text_field(line_, targets_.names[static_cast<size_t>(target[0])]);
    add_text_field(line_, targets_.names[answer.best_class]);
    add_number_fields(line_, answer.probabilities, DType::F32);
  } else {
    if (has_labels()) add_number_fields(line_, target, schema_.target_dtype);
    add_number_fields(line_, answer.numbers, prediction_dtype_);
  }
  if (far_.any()) add_text_field(line_, far_.names_at(batch.positions.begin + index));
  line_ += '\n';
  append_keyed_line(rows_, source, line_);
}

void PredictionsFile::gather(Communicator& ranks) {
  append_on_root(ranks, rows_);
  on_root(ranks, [&] { sorter_.add(rows_); });
  rows_.clear();
}

void PredictionsFile::write(const Path& path) {
  OutputFile file(path);
  file.write(bytes_of(header()));
  sorter_.drain([&](ByteView lines) { file.write(lines); });
  file.commit();
}

}  // namespace convoy
