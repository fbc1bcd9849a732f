#include "device/cpu/dense.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "device/cpu/blocked_product.h"
#include "device/cpu/dense_few_samples.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/packing.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// Both passes read the weights along their rows, in stretches long enough for the prefetchers.
constexpr int64_t kForwardLayer = 512;
constexpr ProductBlocks kBackwardBlocks{.layer = kMostCopiedWords, .band = 512, .copies_left = true};
// Tokens are many, so each block of weights is packed once for several blocks of rows, which read it from the L3 cache.
constexpr ProductBlocks kTokenBlocks{.layer = 1024, .band = kWidestBand, .rows = kMostProductRows};
// So many weights stay in the caches, so several threads may each read them all.
constexpr int64_t kSharedWeights = int64_t{1} << 19;

class DenseProduct final : public Kernel {
 public:
  DenseProduct(const Dense& op, const KernelSpec& spec)
      : pass_(spec.pass),
        fusion_(spec.fusion),
        is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(op.bias && !is_backward_),
        sources_(is_backward_ ? op.outputs : spec.input[0]),
        results_(is_backward_ ? spec.input[0] : op.outputs),
        is_paired_(spec.is_bf16 && sources_ > 1),
        strip_(strip_columns()),
        blocks_(spec.is_by_token ? kTokenBlocks
                : is_backward_   ? kBackwardBlocks
                                 : ProductBlocks{kForwardLayer, strip_}),
        rows_(std::min({most_samples(spec), blocks_.rows, kLargestOffset / std::max(sources_, results_)})),
        threads_(thread_count()),
        source_rows_(even_offsets(rows_, sources_)),
        result_rows_(even_offsets(rows_, results_)),
        depths_(even_offsets(words_for(sources_, is_paired_), is_paired_ ? 2 : 1)) {
    if (!is_backward_ && !spec.is_bf16 && !spec.is_by_token) few_samples_.emplace(sources_, rows_, blocks_.layer);
    if (is_paired_) depths_.back() = static_cast<int32_t>(sources_ - 2);  // as pack_rows() pairs an odd last row
  }

  int64_t scratch_bytes() const override { return 4 * threads_ * thread_values(); }

  void run(const KernelArgs& args) override {
    const Range tile = args.tile(results_);
    parallel_for({0, ceil_div(tile.size(), strip_)}, sources_ * strip_, [&](Range strips) {
      const Range columns = tile.within({tile.begin + strips.begin * strip_, tile.begin + strips.end * strip_});
      for_parts({0, args.samples}, rows_, 1, [&](Range samples) { multiply(args, samples, columns); });
    });
  }

 private:
  static constexpr int64_t kRoundedStride = kTokenBlocks.layer + kWidestVector;
  static constexpr int64_t kSpareValues = kWidestVector * kRoundedStride;

  int64_t packed_values() const { return std::min(blocks_.layer, std::ssize(depths_)) * blocks_.band; }
  int64_t thread_values() const {
    return std::max(packed_values() + kSpareValues + blocks_.carried_values(std::ssize(depths_)),
                    few_samples_ ? few_samples_->scratch_values() : 0);
  }

  void multiply(const KernelArgs& args, Range samples, Range columns) const {
    float* packed = reinterpret_cast<float*>(args.scratch) + thread_index() * thread_values();
    float* spare = packed + packed_values();
    const Values result = operand(args, destination_role(pass_)) + samples.begin * results_;
    StripProduct whole{.left = operand(args, source_role(pass_)) + samples.begin * sources_,
                       .rows = Offsets(source_rows_).first(samples.size()),
                       .depths = depths_,
                       .result = result,
                       .result_rows = Offsets(result_rows_).first(samples.size()),
                       .bias = has_bias_ ? args[Role::Bias] : nullptr,
                       .epilogue = Epilogue(fusion_, pass_, args).from(samples.begin * results_),
                       .fetched = result};
    if (few_samples_ && few_samples_->pays(samples.size(), columns.size()))
      return few_samples_->multiply(whole, results_, args[Role::Weight], columns, packed);
    if (whole.left.is_bf16() && !is_paired_) {
      convert(whole.left, samples.size(), spare);
      whole.left = spare;
    }
    multiply_blocked(whole, columns, blocks_, spare + kSpareValues, [&](Range layer, Range band, int64_t column) {
      const PackedMatrix strips{packed, layer.size(), band.size(), strip_, kWidestVector, is_paired_};
      const Range depth = is_paired_ ? Range{2 * layer.begin, std::min(2 * layer.end, sources_)} : layer;
      if (!is_backward_) {
        PackedMatrix strip = strips;
        strip.words = strips.at(0, column - band.begin);
        strip.columns = std::min(strip_, band.end - column);
        pack_transposed(args[Role::Weight] + column * sources_ + depth.begin, depth.size(), strip, spare);
      } else if (column == band.begin) {
        pack_rows(args[Role::Weight] + depth.begin * results_ + column, results_, depth.size(), strips, 0);
      }
      return strips.at(0, column - band.begin);
    });
  }

  /// Each column of `strip` comes from `depth` values in a row of the weight.
  void pack_transposed(const float* weight, int64_t depth, const PackedMatrix& strip, float* spare) const {
    const int64_t width = strip.width(0);
    clear_margin({strip.words, width}, strip.rows, strip.columns);
    if (!is_paired_) return transpose({weight, sources_}, strip.columns, depth, {strip.words, width});
    for (int64_t first = 0; first < strip.columns; first += kWidestVector) {
      const int64_t count = std::min(kWidestVector, strip.columns - first);
      for (int64_t i = 0; i < count; ++i) {
        const float* row = weight + (first + i) * sources_;
        const Values rounded(spare + i * kRoundedStride, true);
        convert(row, depth, rounded);
        if (depth % 2 == 0) continue;
        clear(rounded + (depth - 1), 1);
        convert(row + depth - 1, 1, rounded + depth);
      }
      transpose({spare, kRoundedStride}, count, strip.rows, {strip.words + first, width});
    }
  }

  Pass pass_;
  Fusion fusion_;
  bool is_backward_;
  bool has_bias_;
  int64_t sources_;  // The values that the pass reads for each sample. It writes `results_`.
  int64_t results_;
  bool is_paired_;  // A lone source has no neighbour to pair with, so it is multiplied as a float.
  int64_t strip_;
  ProductBlocks blocks_;
  int64_t rows_;  // at once
  int64_t threads_;
  std::vector<int32_t> source_rows_;
  std::vector<int32_t> result_rows_;
  std::vector<int32_t> depths_;
  std::optional<FewSamplesProduct> few_samples_;
};

}  // namespace

KernelCut cut_of_dense_product(const KernelSpec& spec) {
  if (spec.is_by_token) return {.tile_grain = kWidestVector, .least_samples = kMostProductRows / 2};
  const bool is_cached = spec.input[0] * std::get<Dense>(spec.op).outputs <= kSharedWeights;
  return {.tile_grain = kWidestVector, .least_samples = is_cached ? 2 * kWidestVector : kMostBlockRows / 2};
}

std::unique_ptr<Kernel> make_dense_product(const KernelSpec& spec) {
  // The offsets within a few dozen rows of the weight's gradient must fit in 32 bits.
  constexpr int64_t kMostInputs = kLargestOffset / (2 * kStripRowGrain);
  if (spec.input[0] > kMostInputs) {
    throw Error(
        fmt::format("a dense layer on the CPU takes at most {} inputs, and this has {}", kMostInputs, spec.input[0]),
        "pool the input first");
  }
  return std::make_unique<DenseProduct>(std::get<Dense>(spec.op), spec);
}

}  // namespace convoy::cpu
