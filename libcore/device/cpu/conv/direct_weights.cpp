#include <algorithm>
#include <array>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/padded_images.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/strips.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// A strip of the output gradient stays in the L1 cache, and the sums of a band of strips in the L2 cache.
constexpr int64_t kStripValues = 8192;
constexpr int64_t kMostStripPixels = 256;
constexpr int64_t kBandValues = int64_t{1} << 16;
constexpr int64_t kMostStackedTerms = 8;

/// The most pixels that one multiply_strip() sums over.
int64_t strip_pixels(const Conv& op) {
  return std::min(kMostStripPixels, kStripValues / std::min(strip_columns(), round_up(op.channels, kWidestVector)));
}

/// Leaves of few pixels are summed within one multiply_strip(), this many at a time.
int64_t leaves_in_strip(const Conv& op, const KernelSpec& spec) {
  return std::min(kMostStripRuns, leaves_within(strip_pixels(op), most_samples(spec) * pixel_count(spec.output())));
}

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
        most_leaves_(spec.sums_leaves ? cut_of_direct_weights(op, spec).most_leaves : 1),
        strip_leaves_(leaves_in_strip(op, spec)),
        strip_pixels_(strip_pixels(op)),
        input_bytes_(input_.scratch_bytes(most_leaves_ * most_samples(spec))),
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

  int64_t scratch_bytes() const override {
    return input_bytes_ +
           4 * (threads_ * kStripValues + stack_rows(ceil_div(most_leaves_, strip_leaves_)) * rows_ * band_);
  }

  void run(const KernelArgs& args) override {
    const float* input = input_.pad(args[Role::Input], args.samples, args.scratch);
    const StridedRows<float> stack{room_of(args, threads_), rows_ * band_};
    const Range tile = args.tile(columns_);
    const int64_t together = std::min(strip_leaves_, args.leaf_count());
    for (int64_t column = tile.begin; column < tile.end; column += band_) {
      const Range columns{column, std::min(column + band_, tile.end)};
      sum_pairwise(args.leaf_count() / together, stack, stack.stride, [&](int64_t term, float* sums) {
        const Range leaves{term * together, (term + 1) * together};
        const int64_t pixels = args.samples_of(leaves).size() * corners_.size();
        parallel_for({0, rows_}, pixels * columns.size() / kWidestVector, [&](Range rows) {
          if (!rows.empty()) sum_band(args, input, leaves, rows, columns, sums);
        });
      });
      parallel_for({0, rows_}, columns.size(), [&](Range rows) {
        transpose({stack.values + rows.begin * band_, band_}, rows.size(), columns.size(),
                  {args[Role::WeightGradient] + (column - tile.begin) * rows_ + rows.begin, rows_}, args.accumulate);
      });
    }
    if (has_bias_) sum_bias_gradient(args, corners_.size(), columns_);
  }

 private:
  float* room_of(const KernelArgs& args, int64_t thread) const {
    return reinterpret_cast<float*>(args.scratch + input_bytes_) + thread * kStripValues;
  }

  void sum_band(const KernelArgs& args, const float* input, Range leaves, Range rows, Range columns,
                float* sums) const {
    const float* gradient = args[Role::OutputGradient];
    float* room = room_of(args, thread_index());
    const Range samples = args.samples_of(leaves);
    const Range pixels{samples.begin * corners_.size(), samples.end * corners_.size()};
    std::array<int32_t, kMostStripRuns> ends;
    for (int64_t i = 0; i < leaves.size(); ++i)
      ends[i] = static_cast<int32_t>(args.samples_of({leaves.begin, leaves.begin + i + 1}).size() * corners_.size());
    const int64_t blocks = ceil_div(pixels.size(), strip_pixels_);
    std::array<int32_t, kMostStripPixels> offsets;
    for (int64_t block = 0; block < blocks; ++block) {
      const Range part = pixels.part(block, blocks);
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
                        .accumulate = block > 0,
                        .runs = std::span(ends).first(leaves.size())});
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
  int64_t most_leaves_;
  int64_t strip_leaves_;
  int64_t strip_pixels_;
  int64_t input_bytes_;
  int64_t threads_;
  std::vector<int32_t> in_window_;  // Like `in_sums_`, indexed by tap and then by channel.
  std::vector<int32_t> in_sums_;
};

}  // namespace

KernelCut cut_of_direct_weights(const Conv& op, const KernelSpec& spec) {
  // The padded copy of a call's images should stay small.
  constexpr int64_t kMostInputValues = int64_t{1} << 22;
  const int64_t affordable = leaves_within(kMostInputValues, most_samples(spec) * element_count(spec.input));
  return {.tile_grain = kWidestVector,
          .most_leaves = std::min(affordable, kMostStackedTerms * leaves_in_strip(op, spec)),
          .adds_once = true};
}

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec) {
  return std::make_unique<DirectWeightGradient>(op, spec);
}

}  // namespace convoy::cpu
