#include <algorithm>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// Positions along one axis of the result that use the same taps, each one step further along the source.
struct AxisRun {
  int64_t first = 0;
  int64_t count = 0;
  std::vector<DepthwiseTap> taps;  ///< The taps of the first position.
};

/// The forward pass, or Pass::BackwardData. Neither pads its source: the edges are runs of their own.
class DepthwiseKernel final : public Kernel {
 public:
  DepthwiseKernel(const Conv& op, const KernelSpec& spec)
      : window_(op.window),
        pass_(spec.pass),
        fusion_(spec.fusion),
        is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(op.bias && !is_backward_),
        source_(is_backward_ ? spec.output() : spec.input),
        result_(is_backward_ ? spec.input : spec.output()),
        channels_(op.channels),
        period_(is_backward_ ? window_.stride[1] : 1) {
    for (int64_t row = 0; row < result_[1]; ++row) rows_.push_back(taps_at(0, row));
    for (int64_t phase = 0; phase < std::min(period_, result_[2]); ++phase) {
      for (int64_t column = phase; column < result_[2]; column += period_) {
        std::vector<DepthwiseTap> taps = taps_at(1, column);
        if (column == phase ||
            !std::ranges::equal(taps, columns_.back().taps, {}, &DepthwiseTap::weight, &DepthwiseTap::weight))
          columns_.push_back({column, 0, std::move(taps)});
        ++columns_.back().count;
      }
    }
  }

  int64_t packed_bytes() const override { return 4 * window_.area() * channels_; }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    transpose({args[Role::Weight], window_.area()}, channels_, window_.area(),
              {reinterpret_cast<float*>(packed), channels_});
  }

  void run(const KernelArgs& args) override {
    const int64_t line = result_[2] * channels_;
    const Epilogue epilogue(fusion_, pass_, args);
    parallel_for({0, args.samples * result_[1]}, line * window_.area(), [&](Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (const AxisRun& run : columns_) {
          const int64_t first = row * line + run.first * channels_;
          depthwise_convolve({.source = args[source_role(pass_)] + row / result_[1] * element_count(source_),
                              .source_step = (is_backward_ ? 1 : window_.stride[1]) * channels_,
                              .rows = rows_[row % result_[1]],
                              .columns = run.taps,
                              .weights = reinterpret_cast<const float*>(args.packed),
                              .channels = channels_,
                              .pixels = run.count,
                              .result = args[destination_role(pass_)] + first,
                              .result_step = period_ * channels_,
                              .bias = has_bias_ ? args[Role::Bias] : nullptr,
                              .epilogue = epilogue.from(first)});
        }
      }
    });
  }

 private:
  std::vector<DepthwiseTap> taps_at(size_t axis, int64_t place) const {
    std::vector<DepthwiseTap> taps;
    for (int64_t tap = 0; tap < window_.kernel[axis]; ++tap) {
      const int64_t reach = tap * window_.dilation[axis];
      const int64_t distance = place + window_.padding[axis] - reach;
      if (is_backward_ && distance % window_.stride[axis] != 0) continue;
      const int64_t at = is_backward_ ? distance / window_.stride[axis] : window_.start(axis, place) + reach;
      if (at < 0 || at >= source_[axis + 1]) continue;
      taps.push_back(
          {at * (axis == 0 ? source_[2] : 1) * channels_, tap * (axis == 0 ? window_.kernel[1] : 1) * channels_});
    }
    return taps;
  }

  Window window_;
  Pass pass_;
  Fusion fusion_;
  bool is_backward_;
  bool has_bias_;
  Shape source_;
  Shape result_;
  int64_t channels_;
  int64_t period_;  // The number of result columns after which the taps repeat.
  std::vector<std::vector<DepthwiseTap>> rows_;
  std::vector<AxisRun> columns_;
};

/// Each of some fixed parts of the output's rows is summed by itself, into [tap][channel] and then a bias for each
/// channel.
std::unique_ptr<Kernel> depthwise_weight_kernel(const WindowShapes& shapes, bool bias) {
  const int64_t channels = shapes.input[0];
  const int64_t taps = shapes.window.area();
  const int64_t line = shapes.output[2] * channels;
  const int64_t parts = parts_of_sum(element_count(shapes.output));
  const int64_t stride = round_up((taps + 1) * channels, kWidestVector);
  const auto run = [=](const KernelArgs& args) {
    auto* total = reinterpret_cast<float*>(args.scratch);
    const float* gradient = args[Role::OutputGradient];
    std::fill_n(total, parts * stride, 0.0F);
    parallel_for({0, parts}, element_count(shapes.output), [&](Range own) {
      for (int64_t part = own.begin; part < own.end; ++part) {
        const Range rows = Range{0, args.samples * shapes.output[1]}.part(part, parts);
        float* sums = total + part * stride;
        depthwise_weight_gradient(shapes, rows, args[Role::Input], gradient, sums);
        for (int64_t row = rows.begin; row < rows.end && bias; ++row)
          sum_rows(gradient + row * line, shapes.output[2], channels, true, sums + taps * channels);
      }
    });
    sum_rows(total + stride, parts - 1, stride, true, total);
    for (int64_t channel = 0; channel < channels; ++channel) {
      float* weights = args[Role::WeightGradient] + channel * taps;
      for (int64_t tap = 0; tap < taps; ++tap)
        weights[tap] = total[tap * channels + channel] + (args.accumulate ? weights[tap] : 0);
    }
    if (bias) sum_rows(total + taps * channels, 1, channels, args.accumulate, args[Role::BiasGradient]);
  };
  return kernel_from(run, 4 * parts * stride);
}

}  // namespace

bool is_depthwise(const Conv& op, const KernelSpec& spec) {
  return op.groups > 1 && op.groups == op.channels && op.groups == spec.input[0];
}

bool onednn_leads_at_depthwise(const Conv& op, const KernelSpec& spec) {
  const Window& window = op.window;
  if (window.dilation != Window::Pair{1, 1}) return false;
  if (spec.pass != Pass::BackwardWeights) return true;
  return window.kernel == Window::Pair{3, 3} && std::ranges::max(window.stride) <= 2 &&
         std::max(std::ranges::max(window.padding), std::ranges::max(window.padding_after())) <= 1;
}

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec) {
  if (spec.pass != Pass::BackwardWeights) return std::make_unique<DepthwiseKernel>(op, spec);
  return depthwise_weight_kernel({op.window, spec.input, spec.output()}, op.bias);
}

}  // namespace convoy::cpu
