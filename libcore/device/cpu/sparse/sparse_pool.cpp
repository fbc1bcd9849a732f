#include <algorithm>
#include <cmath>

#include "base/vector_clones.h"
#include "device/cpu/sparse/sparse_layer.h"

namespace convoy::cpu {
namespace {

using RowOctet [[gnu::vector_size(4 * kOctet), gnu::aligned(4), gnu::may_alias]] = int32_t;

inline RowOctet* rows_at(int32_t* rows) { return reinterpret_cast<RowOctet*>(rows); }

/// Where the candidate row is greater, it takes the place of the best so far.
inline void challenge(const float* candidate, int64_t row, int64_t stride, float* best, int32_t* winners) {
  const RowOctet rows = RowOctet{} + static_cast<int32_t>(row);
  for (int64_t i = 0; i < stride; i += kOctet) {
    const Float8 values = *octet_at(candidate + i);
    const RowOctet is_greater = values > *octet_at(best + i);
    *octet_at(best + i) = is_greater ? values : *octet_at(best + i);
    *rows_at(winners + i) = is_greater ? rows : *rows_at(winners + i);
  }
}

/// Max-pools one map. `record` gets the input map's row of each maximum.
CONVOY_VECTOR_CLONES void pool_greatest(const Footprint& footprint, const LayerPass& pass, int64_t stride,
                                        int32_t* record, int32_t* active_taps) {
  const Spread& spread = pass.trace.spread;
  const int64_t outputs = spread.output.size();
  const float* input = pass.input;
  float* output = pass.output + stride;
  std::copy_n(input, stride, pass.output);
  std::fill_n(output, outputs * stride, -HUGE_VALF);
  std::fill_n(record, outputs * stride, 0);
  std::fill_n(active_taps, outputs, 0);
  footprint.for_each_tap(pass.pixels, spread, {0, pass.pixels.size()},
                         [&](int64_t source, int64_t /*tap*/, int64_t target) {
                           challenge(input + (source + 1) * stride, source + 1, stride, output + target * stride,
                                     record + target * stride);
                           ++active_taps[target];
                         });
  for (int64_t target = 0; target < outputs; ++target) {
    if (active_taps[target] < footprint.taps_inside(spread.output.pixels[target]))
      challenge(input, 0, stride, output + target * stride, record + target * stride);
  }
}

class SparsePool : public SparseLayer {
 public:
  explicit SparsePool(const PrefixLayer& layer)
      : footprint_(layer, false), channels_(layer.input[0]), stride_(map_stride(channels_)) {}

  const Footprint* footprint() const final { return &footprint_; }

 protected:
  Footprint footprint_;
  int64_t channels_;
  int64_t stride_;
};

class SparseMaxPool final : public SparsePool {
 public:
  using SparsePool::SparsePool;

  void forward(const LayerPass& pass) override {
    const int64_t outputs = pass.trace.spread.output.size();
    pool_greatest(footprint_, pass, stride_, ensure_size(pass.trace.record, outputs * stride_),
                  ensure_size(active_taps_, outputs));
  }

  void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) override {
    constexpr int64_t kOutputsInFloat = 64;
    std::fill_n(input_gradient, (pass.pixels.size() + 1) * stride_, 0.0F);
    std::vector<double> background(output_gradient, output_gradient + stride_);
    const int64_t outputs = pass.trace.spread.output.size();
    for (int64_t target = 0; target < outputs; ++target) {
      const int32_t* winners = &pass.trace.record[target * stride_];
      const float* values = output_gradient + (target + 1) * stride_;
      for (int64_t channel = 0; channel < channels_; ++channel)
        input_gradient[winners[channel] * stride_ + channel] += values[channel];
      if ((target + 1) % kOutputsInFloat != 0 && target + 1 < outputs) continue;
      add_map_rows({input_gradient, stride_}, 1, background);
      std::fill_n(input_gradient, stride_, 0.0F);
    }
    std::ranges::copy(background, input_gradient);
  }

 private:
  std::vector<int32_t> active_taps_;
};

/// An output is the background, plus the mean of the differences between the window's pixels and the background.
class SparseAvgPool final : public SparsePool {
 public:
  using SparsePool::SparsePool;

  void forward(const LayerPass& pass) override {
    const int64_t rows = pass.trace.spread.output.size() + 1;
    std::fill_n(pass.output, rows * stride_, 0.0F);
    for_each_term(pass, [&](int64_t own, int64_t target, float share) {
      for (int64_t i = 0; i < channels_; ++i)
        pass.output[target * stride_ + i] += share * ((own > 0 ? pass.input[own * stride_ + i] : 0) - pass.input[i]);
    });
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < channels_; ++i) pass.output[row * stride_ + i] += pass.input[i];
    }
  }

  void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) override {
    std::fill_n(input_gradient, (pass.pixels.size() + 1) * stride_, 0.0F);
    std::vector<double> background(stride_);
    add_map_rows({output_gradient, stride_}, pass.trace.spread.output.size() + 1, background);
    for_each_term(pass, [&](int64_t own, int64_t target, float share) {
      for (int64_t i = 0; i < channels_; ++i) {
        const float part = share * output_gradient[target * stride_ + i];
        input_gradient[own * stride_ + i] += part;
        background[i] -= part;
      }
    });
    std::ranges::copy(background, input_gradient);
  }

 private:
  /// Calls `visit(input row, output row, weight in the mean)` for each tap on a source pixel. The ring's input row is
  /// 0.
  template <typename Visit>
  void for_each_term(const LayerPass& pass, const Visit& visit) const {
    const Spread& spread = pass.trace.spread;
    const PixelSet& sources = footprint_.sources(pass.pixels, spread);
    footprint_.for_each_tap(sources, spread, {0, sources.size()}, [&](int64_t source, int64_t /*tap*/, int64_t target) {
      visit((footprint_.has_ring() ? spread.origins[source] : source) + 1, target + 1,
            1 / static_cast<float>(footprint_.taps_inside(spread.output.pixels[target])));
    });
  }
};

}  // namespace

std::unique_ptr<SparseLayer> make_sparse_pool(const PrefixLayer& layer) {
  if (std::holds_alternative<MaxPool>(layer.op)) return std::make_unique<SparseMaxPool>(layer);
  return std::make_unique<SparseAvgPool>(layer);
}

}  // namespace convoy::cpu
