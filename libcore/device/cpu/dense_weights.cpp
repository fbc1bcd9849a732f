#include <algorithm>
#include <array>

#include "device/cpu/blocked_product.h"
#include "device/cpu/dense.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/packing.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// A multiple of left_panel(), and of every height of a block in registers.
constexpr int64_t kGradientRows = 2 * kStripRowGrain;
// The input's strips of one band stay in the L2 cache.
constexpr int64_t kBandWords = int64_t{1} << 16;
constexpr int64_t kGradientWords = int64_t{1} << 20;
static_assert(kMostSmallLeaves <= kMostStripRuns);

/// The most words along the depth at once. Sums that do not stay in the cache should be revisited seldom.
int64_t deepest_block(const KernelSpec& spec) { return spec.input[0] * spec.output()[0] <= kBandWords ? 256 : 1024; }

int64_t leaf_words(const KernelSpec& spec) {
  return words_for(most_samples(spec) * pixel_count(spec.input), spec.is_bf16);
}

/// Multiplies the transposed output gradient by the input, both packed a block of rows at a time.
class DenseWeightGradient final : public Kernel {
 public:
  explicit DenseWeightGradient(const KernelSpec& spec)
      : has_bias_(parameters_of(spec.op, spec.input).size() > 1),
        is_paired_(spec.is_bf16),
        inputs_(spec.input[0]),
        outputs_(spec.output()[0]),
        pixels_(pixel_count(spec.input)),
        strip_(strip_columns()),
        depth_(std::min(deepest_block(spec), leaf_words(spec) * (spec.sums_leaves ? kMostStripRuns : 1))),
        band_(std::min(round_up(inputs_, strip_), kBandWords / depth_ / strip_ * strip_)),
        height_(std::min(round_up(outputs_, kGradientRows), kGradientWords / depth_ / kGradientRows * kGradientRows)),
        panel_(left_panel()),
        result_rows_(even_offsets(kGradientRows, inputs_)),
        depths_(even_offsets(depth_, panel_ * (is_paired_ ? 2 : 1))) {}

  int64_t scratch_bytes() const override { return 4 * depth_ * (band_ + height_); }

  void run(const KernelArgs& args) override {
    std::array<Range, kMostStripRuns> runs;
    for (int64_t leaf = 0; leaf < args.leaf_count(); ++leaf) {
      const Range samples = args.samples_of({leaf, leaf + 1});
      runs[leaf] = {samples.begin * pixels_, samples.end * pixels_};
    }
    for_parts(args.tile(outputs_), height_, kGradientRows, [&](Range outputs) {
      KernelArgs part = args;
      part.channels = outputs;
      part.skip(Role::WeightGradient, (outputs.begin - args.channels.begin) * inputs_);
      if (args.leaf_count() > 1) return add_block(part, std::span(runs).first(args.leaf_count()), args.accumulate);
      const int64_t grain = is_paired_ ? 2 : 1;
      for_parts(runs[0], depth_ * grain, grain, [&](Range rows) {
        add_block(part, {&rows, 1}, args.accumulate || rows.begin > 0);
      });
    });
    if (has_bias_) sum_bias_gradient(args, pixels_, outputs_);
  }

 private:
  /// Each of `runs` is a range of rows, which is summed by itself.
  void add_block(const KernelArgs& args, std::span<const Range> runs, bool accumulate) const {
    std::array<int32_t, kMostStripRuns + 1> starts{};
    for (size_t i = 0; i < runs.size(); ++i)
      starts[i + 1] = starts[i] + static_cast<int32_t>(words_for(runs[i].size(), is_paired_));
    const int64_t depth = starts[runs.size()];
    const auto pack = [&](Role role, int64_t stride, int64_t column, const PackedMatrix& matrix) {
      for (size_t i = 0; i < runs.size(); ++i)
        pack_rows(operand(args, role) + (runs[i].begin * stride + column), stride, runs[i].size(), matrix, starts[i]);
    };
    const Range tile = args.tile(outputs_);
    auto* scratch = reinterpret_cast<float*>(args.scratch);
    const PackedMatrix gradient{scratch + depth_ * band_, depth, tile.size(), panel_, panel_, is_paired_};
    std::array<int32_t, kGradientRows> panel_rows;
    for (int64_t row = 0; row < kGradientRows; ++row)
      panel_rows[row] = static_cast<int32_t>((row / panel_ * panel_ * depth + row % panel_) * (is_paired_ ? 2 : 1));
    pack(Role::OutputGradient, outputs_, tile.begin, gradient);
    for_parts({0, inputs_}, band_, strip_, [&](Range band) {
      const PackedMatrix strips{scratch, depth, band.size(), strip_, kWidestVector, is_paired_};
      pack(Role::Input, inputs_, band.begin, strips);
      parallel_for({0, ceil_div(tile.size(), kGradientRows)}, kGradientRows * band.size(), [&](Range own) {
        for (int64_t row = own.begin * kGradientRows; row < own.end * kGradientRows; row += kGradientRows) {
          const int64_t rows = std::min(kGradientRows, tile.size() - row);
          StripProduct product{.left = {gradient.at(0, row), is_paired_},
                               .rows = Offsets(panel_rows).first(rows),
                               .depths = Offsets(depths_).first(depth),
                               .result_rows = Offsets(result_rows_).first(rows),
                               .addend_rows = result_rows_,
                               .runs = std::span(starts).subspan(1, runs.size())};
          for (int64_t column = 0; column < band.size(); column += strip_) {
            float* result = args[Role::WeightGradient] + row * inputs_ + band.begin + column;
            product.right = strips.at(0, column);
            product.columns = std::min(strip_, band.size() - column);
            product.result = result;
            product.addend = accumulate ? result : nullptr;
            product.fetched = result;
            multiply_strip(product);
          }
        }
      });
    });
  }

  bool has_bias_;
  bool is_paired_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t pixels_;
  int64_t strip_;
  int64_t depth_;
  int64_t band_;
  int64_t height_;  // The most outputs whose gradients are packed at once.
  int64_t panel_;
  std::vector<int32_t> result_rows_;
  std::vector<int32_t> depths_;
};

}  // namespace

KernelCut cut_of_dense_weights(const KernelSpec& spec) {
  return {.tile_grain = kWidestVector,
          .most_leaves = std::min(kMostStripRuns, leaves_within(deepest_block(spec), leaf_words(spec))),
          .adds_once = leaf_words(spec) <= deepest_block(spec),
          .most_samples = std::min(deepest_block(spec), leaf_words(spec) * kMostStripRuns) / pixel_count(spec.input)};
}

std::unique_ptr<Kernel> make_dense_weight_kernel(const KernelSpec& spec) {
  return std::make_unique<DenseWeightGradient>(spec);
}

}  // namespace convoy::cpu
