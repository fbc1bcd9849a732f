#include "device/cpu/simd/depthwise.h"

#include <algorithm>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "device/phases.h"

namespace convoy::cpu {
namespace {

/// The taps that each row of the result uses. No source is padded: the loops skip the columns that lie outside it.
class DepthwiseRows {
 public:
  DepthwiseRows(const Conv& op, const KernelSpec& spec)
      : source(spec.pass == Pass::BackwardData ? spec.output() : spec.input),
        result(spec.pass == Pass::BackwardData ? spec.input : spec.output()),
        is_backward_(spec.pass == Pass::BackwardData),
        stride_(is_backward_ ? 1 : op.window.stride[1]),
        period_(is_backward_ ? op.window.stride[1] : 1) {
    for (int64_t index = 0; index < std::min(period_, result[2]); ++index) add_phase(op.window, index);
  }

  /// Calls `visit(row, offset)` for each phase of `rows`, which count through the batch. `offset` is in the result.
  template <typename Visit>
  void for_rows(ConstValues sources, Range rows, const Visit& visit) const {
    const int64_t channels = result[0];
    const int64_t sample_values = element_count(source);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t index = 0; index < std::ssize(phases_); ++index) {
        visit(DepthwiseRow{sources + row / result[1] * sample_values, source[2], channels,
                           phases_[index].runs[row % result[1]], phases_[index].run_length, stride_,
                           ceil_div(result[2] - index, period_), period_ * channels},
              (row * result[2] + index) * channels);
      }
    }
  }

  Shape source;
  Shape result;
  std::vector<int64_t> packed_columns;  ///< The window's columns, in the order in which TapRun::weight counts them.

 private:
  /// The result's columns at one offset within the stride.
  struct ColumnPhase {
    int64_t run_length = 1;
    std::vector<std::vector<TapRun>> runs;  // by row
  };

  std::vector<AxisTap> taps_at(const Window& window, size_t axis, int64_t place) const {
    std::vector<AxisTap> taps = is_backward_ ? taps_reaching(window, axis, place) : std::vector<AxisTap>();
    for (int64_t tap = 0; tap < window.kernel[axis] && !is_backward_; ++tap)
      taps.push_back({tap, window.start(axis, place) + tap * window.dilation[axis]});
    std::ranges::sort(taps, {}, &AxisTap::source);
    return taps;
  }

  void add_phase(const Window& window, int64_t index) {
    const std::vector<AxisTap> columns = taps_at(window, 1, index);
    const int64_t count = std::ssize(columns);
    const bool are_neighbours = count > 0 && columns.back().source - columns.front().source == count - 1;
    ColumnPhase& phase = phases_.emplace_back(ColumnPhase{are_neighbours ? tap_run_length(count, stride_) : 1});
    for (int64_t row = 0; row < result[1]; ++row) {
      std::vector<TapRun>& runs = phase.runs.emplace_back();
      for (const auto& [tap, line] : taps_at(window, 0, row)) {
        for (int64_t i = 0; i < count && line >= 0 && line < source[1]; i += phase.run_length) {
          runs.push_back({line * source[2] * source[0], columns[i].source,
                          (tap * window.kernel[1] + std::ssize(packed_columns) + i) * source[0]});
        }
      }
    }
    for (const AxisTap& column : columns) packed_columns.push_back(column.tap);
  }

  bool is_backward_;
  int64_t stride_;
  int64_t period_;
  std::vector<ColumnPhase> phases_;
};

/// The forward pass, or Pass::BackwardData.
class DepthwiseKernel final : public Kernel {
 public:
  DepthwiseKernel(const Conv& op, const KernelSpec& spec)
      : window_(op.window),
        pass_(spec.pass),
        fusion_(spec.fusion),
        has_bias_(op.bias && spec.pass != Pass::BackwardData),
        channels_(op.channels),
        rows_(op, spec) {}

  int64_t packed_bytes() const override { return 4 * window_.area() * channels_; }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    for (int64_t first = 0; first < window_.area(); first += window_.kernel[1]) {
      float* next = reinterpret_cast<float*>(packed) + first * channels_;
      for (const int64_t column : rows_.packed_columns) {
        const float* weight = args[Role::Weight] + first + column;
        for (int64_t channel = 0; channel < channels_; ++channel) *next++ = weight[channel * window_.area()];
      }
    }
  }

  void run(const KernelArgs& args) override {
    const Epilogue epilogue(fusion_, pass_, args);
    const Values result = operand(args, destination_role(pass_));
    parallel_for({0, args.samples * rows_.result[1]}, rows_.result[2] * channels_ * window_.area(), [&](Range rows) {
      rows_.for_rows(operand(args, source_role(pass_)), rows, [&](const DepthwiseRow& row, int64_t at) {
        depthwise_convolve(row, reinterpret_cast<const float*>(args.packed), has_bias_ ? args[Role::Bias] : nullptr,
                           epilogue.from(at), result + at);
      });
    });
  }

 private:
  Window window_;
  Pass pass_;
  Fusion fusion_;
  bool has_bias_;
  int64_t channels_;
  DepthwiseRows rows_;
};

/// Each of some fixed parts of the output's rows is summed by itself, into [tap][channel] and then a bias for each
/// channel.
std::unique_ptr<Kernel> depthwise_weight_kernel(const Conv& op, const KernelSpec& spec) {
  const int64_t channels = op.channels;
  const int64_t taps = op.window.area();
  const int64_t parts = parts_of_sum(element_count(spec.output()));
  const int64_t stride = round_up((taps + 1) * channels, kWidestVector);
  const auto run = [=, bias = op.bias, all = DepthwiseRows(op, spec)](const KernelArgs& args) {
    auto* total = reinterpret_cast<float*>(args.scratch);
    const ConstValues gradient = operand(args, Role::OutputGradient);
    std::fill_n(total, parts * stride, 0.0F);
    parallel_for({0, parts}, element_count(all.result), [&](Range own) {
      for (int64_t part = own.begin; part < own.end; ++part) {
        float* sums = total + part * stride;
        const Range rows = Range{0, args.samples * all.result[1]}.part(part, parts);
        all.for_rows(operand(args, Role::Input), rows, [&](const DepthwiseRow& row, int64_t at) {
          depthwise_weight_gradient(row, gradient + at, sums);
          if (bias) sum_rows(gradient + at, row.pixels, channels, true, sums + taps * channels);
        });
      }
    });
    sum_rows(total + stride, parts - 1, stride, true, total);
    transpose({total, channels}, taps, channels, {args[Role::WeightGradient], taps}, args.accumulate);
    if (bias) sum_rows(total + taps * channels, 1, channels, args.accumulate, args[Role::BiasGradient]);
  };
  return kernel_from(run, 4 * parts * stride);
}

}  // namespace

bool is_depthwise(const Conv& op, const KernelSpec& spec) {
  return op.groups > 1 && op.groups == op.channels && op.groups == spec.input[0];
}

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return depthwise_weight_kernel(op, spec);
  return std::make_unique<DepthwiseKernel>(op, spec);
}

}  // namespace convoy::cpu
