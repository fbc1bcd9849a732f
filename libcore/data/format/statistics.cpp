#include "data/format/statistics.h"

#include <algorithm>

#include "base/vector_clones.h"
#include "data/format/listed_array.h"
#include "data/format/mask_classes.h"
#include "data/format/token_row.h"

namespace convoy {
namespace {

constexpr int64_t kValuesAtOnce = 4096;

/// Gathers Moments over values whose channel varies fastest. Sums are taken about each channel's first value, so
/// that a large mean does not swamp a small spread.
class MomentSums {
 public:
  explicit MomentSums(size_t channels)
      : channels_(channels), lanes_(channels * static_cast<size_t>(ceil_div(16, static_cast<int64_t>(channels)))) {}

  /// `values` holds whole pixels or rows.
  void add(std::span<const double> values) {
    if (origin_.empty()) start(values);
    for (size_t first = 0; first < values.size(); first += lanes_) {
      const size_t lanes = std::min(lanes_, values.size() - first);
      for (size_t lane = 0; lane < lanes; ++lane) {
        const double value = values[first + lane];
        const double distance = std::isnan(value) ? 0 : value - origin_[lane];
        count_[lane] += std::isnan(value) ? 0 : 1;
        sum_[lane] += distance;
        squares_[lane] += distance * distance;
        min_[lane] = std::min(min_[lane], value);
        max_[lane] = std::max(max_[lane], value);
      }
    }
  }

  std::vector<Moments> moments() const {
    std::vector<Moments> result(channels_);
    for (size_t channel = 0; channel < channels_ && !origin_.empty(); ++channel) {
      Moments& moments = result[channel];
      double sum = 0;
      for (size_t lane = channel; lane < lanes_; lane += channels_) {
        moments.count += static_cast<int64_t>(count_[lane]);
        sum += sum_[lane];
        moments.squares += squares_[lane];
        moments.min = std::min(moments.min, min_[lane]);
        moments.max = std::max(moments.max, max_[lane]);
      }
      const double shift = sum / static_cast<double>(std::max<int64_t>(moments.count, 1));
      moments.mean = origin_[channel] + shift;
      moments.squares = std::max(0.0, moments.squares - sum * shift);
    }
    return result;
  }

 private:
  void start(std::span<const double> values) {
    for (size_t lane = 0; lane < lanes_; ++lane) {
      size_t at = lane % channels_;
      while (at < values.size() && std::isnan(values[at])) at += channels_;
      origin_.push_back(at < values.size() ? values[at] : 0);
    }
    min_.assign(lanes_, HUGE_VAL);
    max_.assign(lanes_, -HUGE_VAL);
    count_ = sum_ = squares_ = std::vector<double>(lanes_);
  }

  size_t channels_;
  size_t lanes_;  // several per channel when channels are few, so that the loop vectorises
  std::vector<double> origin_, count_, sum_, squares_, min_, max_;
};

/// Returns the Moments of `bytes`, and adds the values that are not zero to `nonzeros`.
CONVOY_VECTOR_CLONES std::vector<Moments> summarise(ByteView bytes, DType dtype, int64_t channels, int64_t& nonzeros) {
  MomentSums sums(static_cast<size_t>(channels));
  std::vector<double> values;
  const int64_t total = std::ssize(bytes) / size_of(dtype);
  const int64_t piece = round_up(kValuesAtOnce, channels);
  for (int64_t first = 0; first < total; first += piece) {
    values.resize(static_cast<size_t>(std::min(piece, total - first)));
    decode_values(dtype, bytes.data() + first * size_of(dtype), values);
    sums.add(values);
    nonzeros += std::ranges::count_if(values, [](double value) { return value != 0; });
  }
  return sums.moments();
}

void count_categories(ByteView inputs, int64_t samples, DType dtype, InputStatistics& statistics) {
  const size_t columns = statistics.category_counts.size();
  for (size_t column = 0; column < columns; ++column) {
    std::vector<int64_t>& counts = statistics.category_counts[column];
    for (int64_t i = 0; i < samples && !counts.empty(); ++i) {
      const double category = load_number(inputs, dtype, i * columns + column);
      if (!std::isnan(category)) ++counts[static_cast<size_t>(category)];
    }
  }
}

void merge_moments(std::vector<Moments>& all, const std::vector<Moments>& more) {
  for (size_t i = 0; i < more.size(); ++i) all[i].merge(more[i]);
}

void summarise_image(ByteView input, std::vector<Moments>& moments) {
  const auto summary = load<ImageSummary>(input.data());
  const int64_t pixels = int64_t{summary.height} * summary.width;
  for (size_t c = 0; c < summary.channels.size(); ++c) {
    const ImageSummary::Channel& channel = summary.channels[c];
    moments[c].merge({pixels, channel.mean, channel.variance * static_cast<double>(pixels), channel.min, channel.max});
  }
}

void for_each_part(ByteView value, const InputForm& form, const Sample& sample, FunctionRef<void(ByteView)> visit) {
  const Raster raster(value, form, sample.tiles);
  raster.for_each_part(Box::of(raster.extent()), [&](const Box& /*box*/, ByteView values) { visit(values); });
}

std::vector<Moments> summarise_list(const ListedArray& list, const InputForm& form, int64_t& nonzeros) {
  std::vector<double> values(list.size());
  decode_values(list.dtype, list.values(), values);
  std::vector<Moments> channels(form.channels());
  for (int64_t entry = 0; entry < std::ssize(values); ++entry) {
    const double value = values[entry];
    channels[list.place(entry) % form.channels()].merge({1, value, 0, value, value});
    nonzeros += value != 0 ? 1 : 0;
  }
  const int64_t pixels = element_count(form.shape) / form.channels();
  for (Moments& moments : channels) moments.merge({pixels - moments.count, 0, 0, 0, 0});
  return channels;
}

void raise_peak(std::map<uint32_t, float>& peaks, uint32_t index, float value) {
  float& peak = peaks[index];
  peak = std::max(peak, std::abs(value));
}

/// Adds one sample's input, of a form whose samples differ in their bytes.
void summarise_alone(const Sample& sample, size_t index, const InputForm& form, InputStatistics& statistics) {
  const ByteView input = sample.inputs[index];
  const auto add = [&](ByteView values) {
    merge_moments(statistics.moments, summarise(values, form.dtype, form.channels(), statistics.nonzeros));
  };
  if (form.is_text()) {
    const TokenRow row{input, form.dtype};
    return statistics.text.merge({row.size(), row.size(), row.is_truncated() ? 1 : 0, row.second_size()});
  }
  if (form.kind == InputKind::Image) return summarise_image(input, statistics.moments);
  if (form.kind == InputKind::Raster) return for_each_part(input, form, sample, add);
  if (form.kind == InputKind::Array) {
    if (!ArrayStorage(form).is_list(input)) return add(input);
    return merge_moments(statistics.moments, summarise_list({input, form.dtype}, form, statistics.nonzeros));
  }
  const SparseRow row{input};
  statistics.nonzeros += row.size();
  for (int64_t entry = 0; entry < row.size(); ++entry) raise_peak(statistics.peaks, row.index(entry), row.value(entry));
}

void summarise_targets(const Block& block, const Schema& schema, Statistics& statistics) {
  int64_t unused = 0;
  const auto add_numbers = [&](ByteView values) {
    merge_moments(statistics.targets, summarise(values, schema.target_dtype, schema.targets.outputs(), unused));
  };
  if (!schema.targets.per_pixel) {
    if (schema.targets.kind == TargetKind::Numbers) return add_numbers(block.targets());
    for (int64_t i = 0; i < block.size() && !statistics.class_weights.empty(); ++i)
      statistics.class_weights[block[i].label()] += block[i].weight;
    for (size_t at = 0; at < block.targets().size(); at += 4)
      ++statistics.class_counts[load<int32_t>(&block.targets()[at])];
    return;
  }
  const MaskClasses classes(schema.targets.names);
  for (int64_t i = 0; i < block.size(); ++i) {
    const Sample sample = block[i];
    for_each_part(sample.target, schema.target_raster(), sample, [&](ByteView values) {
      if (!schema.targets.is_mask()) return add_numbers(values);
      classes.for_each_run(values, [&](int64_t /*first*/, int64_t count, int32_t label) {
        if (label == kIgnoredPixel) return;
        statistics.class_counts[label] += count;
        if (schema.has_weights) statistics.class_weights[label] += sample.weight * static_cast<double>(count);
      });
    });
  }
}

}  // namespace

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
  const double gap = other.mean - mean;
  squares += other.squares + gap * gap * static_cast<double>(count) * share;
  mean += gap * share;
  count += other.count;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

void TokenCounts::merge(const TokenCounts& other) {
  tokens += other.tokens;
  longest = std::max(longest, other.longest);
  truncated += other.truncated;
  second_tokens += other.second_tokens;
}

Statistics Statistics::empty(const Schema& schema) {
  const bool has_numbers = schema.targets.kind == TargetKind::Numbers;
  Statistics statistics{.targets = std::vector<Moments>(has_numbers ? schema.targets.outputs() : 0),
                        .class_counts = std::vector<int64_t>(has_numbers ? 0 : schema.targets.names.size())};
  if (schema.has_weights && schema.targets.kind == TargetKind::Class)
    statistics.class_weights.resize(schema.targets.outputs());
  for (const InputForm& form : schema.inputs) {
    InputStatistics& input = statistics.inputs.emplace_back();
    if (!is_one_of(form.kind, InputKind::Sparse, InputKind::Tokens))
      input.moments.resize(form.kind == InputKind::Image ? 3 : form.channels());
    for (const Column& column : form.columns) input.category_counts.emplace_back(column.categories.size());
  }
  return statistics;
}

Statistics Statistics::of(const Block& block, const Schema& schema) {
  Statistics statistics = empty(schema);
  for (size_t index = 0; index < schema.inputs.size(); ++index) {
    const InputForm& form = schema.inputs[index];
    InputStatistics& input = statistics.inputs[index];
    if (form.has_lists || !is_one_of(form.kind, InputKind::Array, InputKind::Table)) {
      for (int64_t i = 0; i < block.size(); ++i) summarise_alone(block[i], index, form, input);
      continue;
    }
    input.moments = summarise(block.inputs(index), form.dtype, form.channels(), input.nonzeros);
    count_categories(block.inputs(index), block.size(), form.dtype, input);
  }
  summarise_targets(block, schema, statistics);
  for (int64_t i = 0; i < block.size() && schema.has_weights; ++i) {
    const double weight = block[i].weight;
    statistics.weights.merge({1, weight, 0, weight, weight});
  }
  return statistics;
}

void Statistics::merge(const Statistics& other) {
  const auto add_counts = [](auto& counts, const auto& more) {
    std::ranges::transform(counts, more, counts.begin(), std::plus());
  };
  for (size_t index = 0; index < inputs.size(); ++index) {
    InputStatistics& input = inputs[index];
    const InputStatistics& more = other.inputs[index];
    merge_moments(input.moments, more.moments);
    input.nonzeros += more.nonzeros;
    input.text.merge(more.text);
    for (size_t column = 0; column < more.category_counts.size(); ++column)
      add_counts(input.category_counts[column], more.category_counts[column]);
    for (const auto& [place, peak] : more.peaks) raise_peak(input.peaks, place, peak);
  }
  merge_moments(targets, other.targets);
  add_counts(class_counts, other.class_counts);
  add_counts(class_weights, other.class_weights);
  weights.merge(other.weights);
}

}  // namespace convoy
