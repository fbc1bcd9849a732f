#include "data/format/statistics.h"

#include <algorithm>

#include "base/vector_clones.h"
#include "data/format/listed_array.h"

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

void count_categories(const Block& block, DType dtype, Statistics& statistics) {
  const ByteView inputs = block.inputs();
  const size_t columns = statistics.category_counts.size();
  for (size_t column = 0; column < columns; ++column) {
    std::vector<int64_t>& counts = statistics.category_counts[column];
    for (int64_t i = 0; i < block.size() && !counts.empty(); ++i) {
      const double category = load_number(inputs, dtype, i * columns + column);
      if (!std::isnan(category)) ++counts[static_cast<size_t>(category)];
    }
  }
}

void summarise_images(const Block& block, Statistics& statistics) {
  for (int64_t i = 0; i < block.size(); ++i) {
    const auto summary = load<ImageSummary>(block[i].input.data());
    const int64_t pixels = int64_t{summary.height} * summary.width;
    for (size_t c = 0; c < summary.channels.size(); ++c) {
      const ImageSummary::Channel& channel = summary.channels[c];
      statistics.inputs[c].merge(
          {pixels, channel.mean, channel.variance * static_cast<double>(pixels), channel.min, channel.max});
    }
  }
}

std::vector<Moments> summarise_list(const ListedArray& list, const Schema& schema, int64_t& nonzeros) {
  std::vector<double> values(list.size());
  decode_values(list.dtype, list.values(), values);
  std::vector<Moments> channels(schema.channels());
  for (int64_t entry = 0; entry < std::ssize(values); ++entry) {
    const double value = values[entry];
    channels[list.place(entry) % schema.channels()].merge({1, value, 0, value, value});
    nonzeros += value != 0 ? 1 : 0;
  }
  const int64_t pixels = element_count(schema.shape) / schema.channels();
  for (Moments& moments : channels) moments.merge({pixels - moments.count, 0, 0, 0, 0});
  return channels;
}

void summarise_sparse_arrays(const Block& block, const Schema& schema, Statistics& statistics) {
  const ArrayStorage storage(schema);
  for (int64_t i = 0; i < block.size(); ++i) {
    const ByteView input = block[i].input;
    const std::vector<Moments> own = storage.is_list(input)
                                         ? summarise_list({input, schema.dtype}, schema, statistics.nonzeros)
                                         : summarise(input, schema.dtype, schema.channels(), statistics.nonzeros);
    for (size_t channel = 0; channel < own.size(); ++channel) statistics.inputs[channel].merge(own[channel]);
  }
}

void raise_peak(std::map<uint32_t, float>& peaks, uint32_t index, float value) {
  float& peak = peaks[index];
  peak = std::max(peak, std::abs(value));
}

void summarise_sparse_rows(const Block& block, Statistics& statistics) {
  for (int64_t i = 0; i < block.size(); ++i) {
    const SparseRow row{block[i].input};
    statistics.nonzeros += row.size();
    for (int64_t entry = 0; entry < row.size(); ++entry)
      raise_peak(statistics.peaks, row.index(entry), row.value(entry));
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

Statistics Statistics::empty(const Schema& schema) {
  const size_t names = schema.targets.names.size();
  Statistics statistics{.targets = std::vector<Moments>(schema.targets.kind == TargetKind::Numbers ? names : 0),
                        .class_counts = std::vector<int64_t>(schema.targets.kind == TargetKind::Class ? names : 0)};
  if (schema.kind != InputKind::Sparse)
    statistics.inputs.resize(schema.kind == InputKind::Image ? 3 : schema.channels());
  for (const Column& column : schema.columns) statistics.category_counts.emplace_back(column.categories.size());
  return statistics;
}

Statistics Statistics::of(const Block& block, const Schema& schema) {
  Statistics statistics = empty(schema);
  if (schema.kind == InputKind::Image) {
    summarise_images(block, statistics);
  } else if (schema.kind == InputKind::Sparse) {
    summarise_sparse_rows(block, statistics);
  } else if (schema.has_lists) {
    summarise_sparse_arrays(block, schema, statistics);
  } else {
    statistics.inputs = summarise(block.inputs(), schema.dtype, schema.channels(), statistics.nonzeros);
    count_categories(block, schema.dtype, statistics);
  }
  if (schema.targets.kind == TargetKind::Numbers) {
    int64_t unused = 0;
    statistics.targets = summarise(block.targets(), schema.target_dtype, schema.targets.outputs(), unused);
  }
  for (int64_t i = 0; i < block.size() && schema.targets.kind == TargetKind::Class; ++i) {
    ++statistics.class_counts[static_cast<size_t>(block[i].label())];
  }
  return statistics;
}

void Statistics::merge(const Statistics& other) {
  for (size_t i = 0; i < other.inputs.size(); ++i) inputs[i].merge(other.inputs[i]);
  for (size_t i = 0; i < other.targets.size(); ++i) targets[i].merge(other.targets[i]);
  for (size_t i = 0; i < other.class_counts.size(); ++i) class_counts[i] += other.class_counts[i];
  nonzeros += other.nonzeros;
  for (size_t column = 0; column < other.category_counts.size(); ++column) {
    std::vector<int64_t>& counts = category_counts[column];
    std::ranges::transform(counts, other.category_counts[column], counts.begin(), std::plus());
  }
  for (const auto& [index, peak] : other.peaks) raise_peak(peaks, index, peak);
}

}  // namespace convoy
