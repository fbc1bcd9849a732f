#include <algorithm>

#include "base/vector_clones.h"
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

  void backward(const PrefixArgs& args, const float* output_gradient, float* gradient, bool accumulate) override {
    if (layer_.bias && layer_.bias->gradient)
      sum_rows(output_gradient, std::ssize(args.samples), outputs_, accumulate, gradient + *layer_.bias->gradient);
    if (!layer_.weight.gradient) return;
    parallel_for({0, outputs_}, inputs_, [&](Range units) {
      for (int64_t unit = units.begin; unit < units.end; ++unit) {
        float* row = gradient + *layer_.weight.gradient + unit * inputs_;
        if (!accumulate) std::fill_n(row, inputs_, 0.0F);
        for (int64_t sample = 0; sample < std::ssize(args.samples); ++sample) {
          const Entries& entries = args.samples[sample];
          const float factor = output_gradient[sample * outputs_ + unit];
          for (int64_t entry = 0; entry < entries.size(); ++entry)
            row[entries.places[entry]] += factor * entries.values[entry];
        }
      }
    });
  }

 private:
  PrefixLayer layer_;
  int64_t inputs_;
  int64_t outputs_;
  bool is_by_input_;
};

}  // namespace

std::unique_ptr<SparsePrefixKernel> make_row_prefix(const SparsePrefix& prefix) {
  return std::make_unique<RowPrefix>(prefix);
}

}  // namespace convoy::cpu
