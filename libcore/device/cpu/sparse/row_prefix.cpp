#include <algorithm>
#include <bit>

#include "base/vector_clones.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/sparse/prefixes.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// The rows of a wide layer are in main memory, so several are prefetched.
constexpr int64_t kRowsAhead = 8;

CONVOY_VECTOR_CLONES void add_weight_rows(const Entries& entries, const float* rows, int64_t width,
                                          float* __restrict sums) {
  for (int64_t entry = -kRowsAhead; entry < entries.size(); ++entry) {
    for (int64_t i = 0; entry + kRowsAhead < entries.size() && i < width; i += kWidestVector)
      __builtin_prefetch(rows + entries.places[entry + kRowsAhead] * width + i);
    if (entry < 0) continue;
    const float* row = rows + entries.places[entry] * width;
    const float value = entries.values[entry];
    for (int64_t i = 0; i < width; ++i) sums[i] += value * row[i];
  }
}

class RowPrefix final : public SparsePrefixKernel {
 public:
  explicit RowPrefix(const SparsePrefix& prefix)
      : layer_(prefix.layers.at(0)),
        inputs_(layer_.input[0]),
        outputs_(layer_.output[0]),
        is_by_input_(prefix.updates_rows) {}

  void forward(const PrefixArgs& args, float* output) override {
    const float* weight = args.weights + layer_.weight.weights;
    for (const Entries& entries : args.samples) {
      layer_.bias ? std::copy_n(args.weights + layer_.bias->weights, outputs_, output)
                  : std::fill_n(output, outputs_, 0.0F);
      if (is_by_input_) add_weight_rows(entries, weight, outputs_, output);
      for (int64_t unit = 0; unit < outputs_ && !is_by_input_; ++unit) {
        const float* row = weight + unit * inputs_;
        float sum = 0;
        for (int64_t entry = 0; entry < entries.size(); ++entry)
          sum += entries.values[entry] * row[entries.places[entry]];
        output[unit] += sum;
      }
      output += outputs_;
    }
  }

 private:
  PrefixLayer layer_;
  int64_t inputs_;
  int64_t outputs_;
  bool is_by_input_;
};

/// Only the columns that have entries are summed. A leaf that lacks a column would add an exact zero to it.
class RowGradient final : public Kernel {
 public:
  explicit RowGradient(const PrefixLayer& layer) : layer_(layer), inputs_(layer.input[0]), outputs_(layer.output[0]) {}

  void run(const KernelArgs& args) override {
    if (layer_.bias && layer_.bias->gradient) sum_bias_gradient(args, 1, outputs_);
    if (!layer_.weight.gradient) return;
    entries_.clear();
    for (int64_t leaf = 0; leaf < args.leaf_count(); ++leaf) {
      const Range samples = args.samples_of({leaf, leaf + 1});
      for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
        const Entries& own = args.entries[sample];
        for (int64_t i = 0; i < own.size(); ++i)
          entries_.push_back(
              {own.places[i], own.values[i], static_cast<uint32_t>(leaf), static_cast<uint32_t>(sample)});
      }
    }
    std::ranges::stable_sort(entries_, {}, &Entry::column);
    const Range tile = args.tile(outputs_);
    gradient_.resize(args.samples * outputs_);
    for (int64_t at = tile.begin; at < std::ssize(gradient_); at += outputs_)
      convert(operand(args, Role::OutputGradient) + at, tile.size(), &gradient_[at]);
    parallel_for(tile, inputs_, [&](Range own) {
      for (int64_t first = own.begin; first < own.end; first += kWidestVector)
        write_units(args, {first, std::min(first + kWidestVector, own.end)});
    });
  }

 private:
  struct Entry {
    uint32_t column;
    float value;
    uint32_t leaf;
    uint32_t sample;
  };
  using Sums = std::array<float, kWidestVector>;

  void write_units(const KernelArgs& args, Range units) const {
    const StridedRows<float> rows{args[Role::WeightGradient] + (units.begin - args.channels.begin) * inputs_, inputs_};
    if (!args.accumulate) std::fill_n(rows.values, units.size() * inputs_, 0.0F);
    for (auto first = entries_.begin(); first != entries_.end();) {
      const auto end =
          std::find_if(first, entries_.end(), [&](const Entry& one) { return one.column != first->column; });
      const Sums sums = sum_of({first, end}, &gradient_[units.begin], units.size());
      for (int64_t unit = 0; unit < units.size(); ++unit) rows[unit][first->column] += sums[unit];
      first = end;
    }
  }

  /// Sums one column's entries, in the order of a SumTree over their leaves.
  Sums sum_of(std::span<const Entry> column, const float* gradient, int64_t units) const {
    Sums sums{};
    const uint32_t half = std::bit_floor(column.front().leaf ^ column.back().leaf);
    if (half == 0) {
      for (const Entry& entry : column) {
        for (int64_t unit = 0; unit < units; ++unit)
          sums[unit] += entry.value * gradient[entry.sample * outputs_ + unit];
      }
      return sums;
    }
    const auto right = std::ranges::find_if(column, [&](const Entry& entry) { return (entry.leaf & half) != 0; });
    std::ranges::transform(sum_of({column.begin(), right}, gradient, units),
                           sum_of({right, column.end()}, gradient, units), sums.begin(), std::plus());
    return sums;
  }

  PrefixLayer layer_;
  int64_t inputs_;
  int64_t outputs_;
  std::vector<Entry> entries_;
  std::vector<float> gradient_;  // The tile of the output gradient, as floats.
};

}  // namespace

std::unique_ptr<Kernel> make_row_gradient(const SparsePrefix& prefix) {
  return std::make_unique<RowGradient>(prefix.layers.at(0));
}

std::unique_ptr<SparsePrefixKernel> make_row_prefix(const SparsePrefix& prefix) {
  return std::make_unique<RowPrefix>(prefix);
}

}  // namespace convoy::cpu
