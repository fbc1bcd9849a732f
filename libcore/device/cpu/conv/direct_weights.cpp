#include <algorithm>
#include <array>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/padded_images.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/strips.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// A strip of the output gradient stays in the L1 cache, and the sums of a band of strips in the L2 cache.
constexpr int64_t kStripValues = 8192;
constexpr int64_t kMostStripPixels = 256;
constexpr int64_t kBandValues = int64_t{1} << 16;

/// Sums [input channel, tap][output channel] over the pixels, a band of output channels at a time, and transposes that.
class DirectWeightGradient final : public Kernel {
 public:
  DirectWeightGradient(const Conv& op, const KernelSpec& spec)
      : has_bias_(op.bias),
        columns_(op.channels),
        strip_(strip_columns()),
        rows_(op.window.area() * spec.input[0]),
        band_(std::min(round_up(columns_, kWidestVector), std::max<int64_t>(1, kBandValues / rows_ / strip_) * strip_)),
        input_{spec.input, op.window.padding, op.window.padding_after()},
        corners_(input_.lattice({spec.output()[1], spec.output()[2]}, op.window.stride)),
        input_bytes_(input_.scratch_bytes(most_samples(spec))),
        threads_(thread_count()) {
    const Window& window = op.window;
    const int64_t channels = spec.input[0];
    for (int64_t tap = 0; tap < window.area(); ++tap) {
      const int64_t pixel = tap / window.kernel[1] * window.dilation[0] * input_.line() +
                            tap % window.kernel[1] * window.dilation[1] * channels;
      for (int64_t channel = 0; channel < channels; ++channel) {
        in_window_.push_back(static_cast<int32_t>(pixel + channel));
        in_sums_.push_back(static_cast<int32_t>((channel * window.area() + tap) * band_));
      }
    }
  }

  int64_t scratch_bytes() const override { return input_bytes_ + 4 * (rows_ * band_ + threads_ * kStripValues); }

  void run(const KernelArgs& args) override {
    const float* input = input_.pad(args[Role::Input], args.samples, args.scratch);
    auto* sums = reinterpret_cast<float*>(args.scratch + input_bytes_);
    const int64_t pixels = args.samples * corners_.size();
    for (int64_t column = 0; column < columns_; column += band_) {
      const Range columns{column, std::min(column + band_, columns_)};
      parallel_for({0, rows_}, pixels * columns.size() / kWidestVector, [&](Range rows) {
        if (!rows.empty()) sum_band(input, args[Role::OutputGradient], pixels, rows, columns, sums);
      });
      parallel_for({0, rows_}, columns.size(), [&](Range rows) {
        transpose({sums + rows.begin * band_, band_}, rows.size(), columns.size(),
                  {args[Role::WeightGradient] + column * rows_ + rows.begin, rows_}, args.accumulate);
      });
    }
    if (has_bias_) sum_rows(args[Role::OutputGradient], pixels, columns_, args.accumulate, args[Role::BiasGradient]);
  }

 private:
  void sum_band(const float* input, const float* gradient, int64_t pixels, Range rows, Range columns,
                float* sums) const {
    float* room = sums + rows_ * band_ + thread_index() * kStripValues;
    const int64_t blocks = ceil_div(pixels, std::min(kMostStripPixels, kStripValues / std::min(strip_, band_)));
    std::array<int32_t, kMostStripPixels> offsets;
    for (int64_t block = 0; block < blocks; ++block) {
      const Range part = Range{0, pixels}.part(block, blocks);
      const std::span<int32_t> corners = std::span(offsets).first(part.size());
      corners_.list(part.begin, corners);
      for (int64_t column = columns.begin; column < columns.end; column += strip_) {
        const int64_t width = std::min(strip_, columns.end - column);
        const int64_t stride = round_up(width, kWidestVector);
        StridedRows<const float> strip{gradient + part.begin * columns_ + column, columns_};
        if (stride != columns_) {
          copy_rows(strip, part.size(), width, {room, stride});
          strip = {room, stride};
        }
        multiply_strip({.left = input,
                        .rows = Offsets(in_window_).subspan(rows.begin, rows.size()),
                        .depths = corners,
                        .right = strip.values,
                        .columns = stride,
                        .result = sums + column - columns.begin,
                        .result_rows = Offsets(in_sums_).subspan(rows.begin, rows.size()),
                        .accumulate = block > 0});
      }
    }
  }

  bool has_bias_;
  int64_t columns_;
  int64_t strip_;
  int64_t rows_;
  int64_t band_;
  PaddedImages input_;
  PixelGrid corners_;
  int64_t input_bytes_;
  int64_t threads_;
  std::vector<int32_t> in_window_;  // Like `in_sums_`, indexed by tap and then by channel.
  std::vector<int32_t> in_sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec) {
  return std::make_unique<DirectWeightGradient>(op, spec);
}

}  // namespace convoy::cpu
