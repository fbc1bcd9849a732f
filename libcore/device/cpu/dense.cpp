#include "device/cpu/dense.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/nearest_bfloat16.h"
#include "base/parallel/prefetch.h"
#include "base/vector_clones.h"
#include "device/cpu/kernels.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/strips.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// The floats of a batch's strips, or of sums, that fit in the cache.
constexpr int64_t kCachedValues = int64_t{1} << 15;
constexpr int64_t kMostDepth = 256;
// Rows that lie further apart compete for the same cache sets, so they are not read down their columns in place.
constexpr int64_t kNearRows = 512;
constexpr int64_t kFarRowsAtOnce = 32;
// So many weights stay in the caches, so several threads may each read them all.
constexpr int64_t kSharedWeights = int64_t{1} << 19;
constexpr int64_t kGradientRowsAtOnce = 12;

/// Offsets that are `step` apart.
class OffsetTable {
 public:
  OffsetTable(int64_t count, int64_t step) : offsets_(count) {
    for (int64_t i = 0; i < count; ++i) offsets_[i] = static_cast<int32_t>(i * step);
  }

  Offsets operator[](Range part) const { return Offsets(offsets_).subspan(part.begin, part.size()); }

 private:
  std::vector<int32_t> offsets_;
};

/// Calls `visit` on even parts of `all` that have at most `most` items.
template <typename Visit>
void for_parts(Range all, int64_t most, int64_t grain, const Visit& visit) {
  for (int64_t i = 0, parts = ceil_div(all.size(), most); i < parts; ++i) visit(all.part(i, parts, grain));
}

/// Rounds to the nearest bf16, with ties to even. `result` may be `values`.
CONVOY_VECTOR_CLONES void round_to_bf16(const float* values, int64_t count, float* result) {
  for (int64_t i = 0; i < count; ++i) result[i] = std::bit_cast<float>(uint32_t{nearest_bfloat16(values[i])} << 16);
}

/// The forward pass, or Pass::BackwardData. Multiplies the weights by the transposed batch, which makes the weights the
/// left factor: the one that multiply_strip() reads in place.
class DenseProduct final : public Kernel {
 public:
  DenseProduct(const Dense& op, const KernelSpec& spec, bool is_bf16)
      : pass_(spec.pass),
        is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(op.bias && !is_backward_),
        is_bf16_(is_bf16),
        sources_(is_backward_ ? op.outputs : spec.input[0]),
        results_(is_backward_ ? spec.input[0] : op.outputs),
        strip_(std::min(strip_columns(), round_up(most_samples(spec), kWidestVector))),
        depth_(is_backward_ ? kMostDepth : kCachedValues / strip_columns()),
        row_step_(is_backward_ ? 1 : sources_),
        most_rows_(std::min(kCachedValues / strip_, kLargestOffset / row_step_ - kStripRowGrain)),
        weight_rows_(std::min(results_, most_rows_ + kStripRowGrain), row_step_),
        weight_depths_(std::min(depth_, sources_), is_backward_ ? results_ : 1),
        sum_rows_(std::min(results_, most_rows_ + kStripRowGrain), strip_) {}

  int64_t scratch_bytes() const override { return 4 * (sources_ + results_) * strip_; }
  int64_t packed_bytes() const override { return is_bf16_ ? 4 * sources_ * results_ : 0; }
  int64_t packed_parts() const override { return ceil_div(sources_ * results_, kCachedValues); }

  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    const Range own = Range{0, sources_ * results_}.part(part, packed_parts(), kWidestVector);
    round_to_bf16(args[Role::Weight] + own.begin, own.size(), reinterpret_cast<float*>(packed) + own.begin);
  }

  void run(const KernelArgs& args) override {
    const StridedRows<const float> sources{args[source_role(pass_)], sources_};
    const StridedRows<float> results{args[destination_role(pass_)], results_};
    const StridedRows<float> sums{reinterpret_cast<float*>(args.scratch), strip_};
    const float* weight = is_bf16_ ? reinterpret_cast<const float*>(args.packed) : args[Role::Weight];
    for_parts({0, args.samples}, strip_, kWidestVector, [&](Range samples) {
      const StridedRows<float> batch{sums[results_], round_up(samples.size(), kWidestVector)};
      transpose({sources[samples.begin], sources_}, samples.size(), sources_, batch);
      clear_margin(batch, sources_, samples.size());
      if (is_bf16_) round_to_bf16(batch.values, sources_ * batch.stride, batch.values);
      parallel_for(args.tile(results_), sources_, [&](Range own) {
        // Short bursts of prefetches overlap with the product.
        for_parts(own, sources_ <= depth_ ? 2 * kStripRowGrain : most_rows_, kStripRowGrain, [&](Range rows) {
          const StridedRows<float> part{results[samples.begin] + rows.begin, results_};
          for (int64_t i = 0; i < samples.size(); ++i) prefetch_for_writing(part[i], rows.size());
          multiply(weight + rows.begin * row_step_, rows.size(), batch, sums[rows.begin]);
          for (int64_t i = 0; i < samples.size() && has_bias_; ++i)
            std::copy_n(args[Role::Bias] + rows.begin, rows.size(), part[i]);
          transpose({sums[rows.begin], strip_}, rows.size(), samples.size(), part, has_bias_);
        });
      });
    });
  }

 private:
  void multiply(const float* weight, int64_t rows, StridedRows<float> batch, float* sums) const {
    for_parts({0, sources_}, depth_, 1, [&](Range depth) {
      multiply_strip({.left = weight + depth.begin * (is_backward_ ? results_ : 1),
                      .rows = weight_rows_[{0, rows}],
                      .depths = weight_depths_[{0, depth.size()}],
                      .right = batch[depth.begin],
                      .columns = batch.stride,
                      .result = sums,
                      .result_rows = sum_rows_[{0, rows}],
                      .accumulate = depth.begin > 0});
    });
  }

  Pass pass_;
  bool is_backward_;
  bool has_bias_;
  bool is_bf16_;
  int64_t sources_;  // The values that the pass reads for each sample. It writes `results_`.
  int64_t results_;
  int64_t strip_;
  int64_t depth_;  // Shapes the order of the sums, so it must not depend on the samples.
  int64_t row_step_;
  int64_t most_rows_;
  OffsetTable weight_rows_;
  OffsetTable weight_depths_;
  OffsetTable sum_rows_;
};

/// Pass::BackwardData for long rows of weights. Multiplies the output gradient, in place, by strips of the weights.
class WideDataGradient final : public Kernel {
 public:
  WideDataGradient(const Dense& op, const KernelSpec& spec, bool is_bf16)
      : is_bf16_(is_bf16),
        inputs_(spec.input[0]),
        outputs_(op.outputs),
        strip_(strip_columns()),
        samples_(std::min({most_samples(spec), kMostDepth, kLargestOffset / std::max(inputs_, outputs_)})),
        threads_(thread_count()),
        gradient_rows_(samples_, outputs_),
        depths_(kFarRowsAtOnce, 1),
        result_rows_(samples_, inputs_) {}

  int64_t scratch_bytes() const override {
    return 4 * (threads_ * kCachedValues + (is_bf16_ ? samples_ * outputs_ : 0));
  }

  void run(const KernelArgs& args) override {
    auto* scratch = reinterpret_cast<float*>(args.scratch);
    const Range tile = args.tile(inputs_);
    for_parts({0, args.samples}, samples_, 1, [&](Range samples) {
      const float* gradient = args[Role::OutputGradient] + samples.begin * outputs_;
      if (is_bf16_) {
        round_to_bf16(gradient, samples.size() * outputs_, scratch + threads_ * kCachedValues);
        gradient = scratch + threads_ * kCachedValues;
      }
      parallel_for({0, ceil_div(tile.size(), strip_)}, outputs_ * strip_, [&](Range strips) {
        const Range own = tile.within({tile.begin + strips.begin * strip_, tile.begin + strips.end * strip_});
        for_parts(own, kCachedValues / kFarRowsAtOnce, strip_, [&](Range band) {
          multiply(args, gradient, samples, band, scratch + thread_index() * kCachedValues);
        });
      });
    });
  }

 private:
  void multiply(const KernelArgs& args, const float* gradient, Range samples, Range band, float* strip) const {
    for_parts({0, outputs_}, kFarRowsAtOnce, 1, [&](Range depth) {
      for (int64_t column = band.begin; column < band.end; column += strip_) {
        const int64_t width = std::min(strip_, band.end - column);
        const float* weight = args[Role::Weight] + depth.begin * inputs_ + column;
        float* result = args[Role::InputGradient] + samples.begin * inputs_ + column;
        const bool is_copied = is_bf16_ || width % kWidestVector != 0;
        if (is_copied) copy_rows({weight, inputs_}, depth.size(), width, {strip, round_up(width, kWidestVector)});
        if (is_bf16_) round_to_bf16(strip, depth.size() * round_up(width, kWidestVector), strip);
        multiply_strip({.left = gradient + depth.begin,
                        .rows = gradient_rows_[{0, samples.size()}],
                        .depths = depths_[{0, depth.size()}],
                        .right = is_copied ? strip : weight,
                        .columns = width,
                        .result = result,
                        .result_rows = result_rows_[{0, samples.size()}],
                        .accumulate = depth.begin > 0,
                        .right_stride = is_copied ? 0 : inputs_,
                        .fetched = depth.begin == 0 && column + 2 * strip_ <= band.end ? result + strip_ : nullptr});
      }
    });
  }

  bool is_bf16_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t strip_;
  int64_t samples_;  // at once
  int64_t threads_;
  OffsetTable gradient_rows_;
  OffsetTable depths_;
  OffsetTable result_rows_;
};

/// Multiplies the transposed output gradient by strips of the input. It writes a few rows at a time, each in order.
class DenseWeightGradient final : public Kernel {
 public:
  DenseWeightGradient(const Dense& op, const KernelSpec& spec, bool is_bf16)
      : op_(op),
        is_bf16_(is_bf16),
        inputs_(spec.input[0]),
        strip_(strip_columns()),
        depth_(std::min(kMostDepth, most_samples(spec) * (spec.sums_leaves ? cut_of_dense(spec).most_leaves : 1))),
        samples_(depth_, 1),
        result_rows_(kGradientRowsAtOnce, inputs_) {}

  int64_t scratch_bytes() const override { return 4 * (kCachedValues + depth_ * op_.outputs); }

  void run(const KernelArgs& args) override {
    std::array<int32_t, kMostStripRuns> ends;
    for (int64_t leaf = 0; leaf < args.leaf_count(); ++leaf)
      ends[leaf] = static_cast<int32_t>(args.samples_of({0, leaf + 1}).end);
    for_parts({0, args.samples}, depth_, 1,
              [&](Range samples) { add_samples(args, samples, std::span(ends).first(args.leaf_count())); });
    if (op_.bias) sum_bias_gradient(args, 1, op_.outputs);
  }

 private:
  void add_samples(const KernelArgs& args, Range samples, Offsets ends) const {
    const Range tile = args.tile(op_.outputs);
    const int64_t depth = samples.size();
    const StridedRows<float> strips{reinterpret_cast<float*>(args.scratch), depth};  // by a strip's first column
    const StridedRows<float> gradient{strips.values + kCachedValues, depth};
    transpose({args[Role::OutputGradient] + samples.begin * op_.outputs + tile.begin, op_.outputs}, depth, tile.size(),
              gradient);
    if (is_bf16_) round_to_bf16(gradient.values, tile.size() * depth, gradient.values);
    std::array<int32_t, kGradientRowsAtOnce> gradient_rows;
    for (int64_t row = 0; row < kGradientRowsAtOnce; ++row) gradient_rows[row] = static_cast<int32_t>(row * depth);
    for_parts({0, inputs_}, kCachedValues / depth / strip_ * strip_, strip_, [&](Range band) {
      for (int64_t column = 0; column < band.size(); column += strip_) {
        const int64_t width = std::min(strip_, band.size() - column);
        copy_rows({args[Role::Input] + samples.begin * inputs_ + band.begin + column, inputs_}, depth, width,
                  {strips[column], round_up(width, kWidestVector)});
      }
      if (is_bf16_) round_to_bf16(strips.values, round_up(band.size(), kWidestVector) * depth, strips.values);
      parallel_for({0, tile.size()}, band.size(), [&](Range own) {
        for_parts(own, kGradientRowsAtOnce, kGradientRowsAtOnce, [&](Range rows) {
          StripProduct product{.left = gradient[rows.begin],
                               .rows = std::span(gradient_rows).first(rows.size()),
                               .depths = samples_[{0, depth}],
                               .result_rows = result_rows_[{0, rows.size()}],
                               .accumulate = samples.begin > 0 || args.accumulate,
                               .runs = ends};
          for (int64_t column = 0; column < band.size(); column += strip_) {
            product.right = strips[column];
            product.columns = std::min(strip_, band.size() - column);
            product.result = args[Role::WeightGradient] + rows.begin * inputs_ + band.begin + column;
            product.fetched = column + 2 * strip_ <= band.size() ? product.result + strip_ : nullptr;
            multiply_strip(product);
          }
        });
      });
    });
  }

  Dense op_;
  bool is_bf16_;
  int64_t inputs_;
  int64_t strip_;
  int64_t depth_;
  OffsetTable samples_;
  OffsetTable result_rows_;
};

}  // namespace

KernelCut cut_of_dense(const KernelSpec& spec) {
  const bool is_cached = spec.input[0] * std::get<Dense>(spec.op).outputs <= kSharedWeights;
  return {.tile_grain = kWidestVector,
          .least_samples = is_cached ? 2 * kWidestVector : strip_columns(),
          .sample_grain = kWidestVector,
          .most_leaves = std::min(kMostStripRuns, leaves_within(kMostDepth, most_samples(spec))),
          .adds_once = most_samples(spec) <= kMostDepth};
}

std::unique_ptr<Kernel> make_kernel(const Dense& op, const KernelSpec& spec) {
  return make_dense_kernel(op, spec, false);
}

std::unique_ptr<Kernel> make_dense_kernel(const Dense& op, const KernelSpec& spec, bool is_bf16) {
  // The offsets within a few dozen rows of the weight must fit in 32 bits.
  constexpr int64_t kMostInputs = kLargestOffset / (2 * kStripRowGrain);
  if (spec.input[0] > kMostInputs) {
    throw Error(
        fmt::format("a dense layer on the CPU takes at most {} inputs, and this has {}", kMostInputs, spec.input[0]),
        "pool the input first");
  }
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<DenseWeightGradient>(op, spec, is_bf16);
  if (spec.pass == Pass::BackwardData && spec.input[0] > kNearRows)
    return std::make_unique<WideDataGradient>(op, spec, is_bf16);
  return std::make_unique<DenseProduct>(op, spec, is_bf16);
}

}  // namespace convoy::cpu
