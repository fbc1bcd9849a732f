#include <algorithm>

#include "device/cpu/dense.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/strips.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// The floats of a batch's strips, or of sums, that fit in the cache.
constexpr int64_t kCachedValues = int64_t{1} << 15;
constexpr int64_t kMostDepth = 256;
// Rows that lie far apart compete for the same cache sets, so only a few are read at a time.
constexpr int64_t kNearRows = 512;
constexpr int64_t kFarRowsAtOnce = 16;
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

/// The forward pass, or Pass::BackwardData. Multiplies the weights by the transposed batch, which makes the weights the
/// left factor: the one that multiply_strip() reads in place.
class DenseProduct final : public Kernel {
 public:
  DenseProduct(const Dense& op, const KernelSpec& spec)
      : pass_(spec.pass),
        is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(op.bias && !is_backward_),
        sources_(is_backward_ ? op.outputs : spec.input[0]),
        results_(is_backward_ ? spec.input[0] : op.outputs),
        strip_(std::min(strip_columns(), round_up(most_samples(spec), kWidestVector))),
        depth_(!is_backward_           ? kCachedValues / strip_
               : results_ <= kNearRows ? kMostDepth
                                       : kFarRowsAtOnce),
        weight_rows_(results_, is_backward_ ? 1 : sources_),
        weight_depths_(std::min(depth_, sources_), is_backward_ ? results_ : 1),
        sum_rows_(results_, strip_) {}

  int64_t scratch_bytes() const override { return 4 * (sources_ + results_) * strip_; }

  void run(const KernelArgs& args) override {
    const StridedRows<const float> sources{args[source_role(pass_)], sources_};
    const StridedRows<float> results{args[destination_role(pass_)], results_};
    const StridedRows<float> sums{reinterpret_cast<float*>(args.scratch), strip_};
    for_parts({0, args.samples}, strip_, kWidestVector, [&](Range samples) {
      const StridedRows<float> batch{sums[results_], round_up(samples.size(), kWidestVector)};
      transpose({sources[samples.begin], sources_}, samples.size(), sources_, batch);
      clear_margin(batch, sources_, samples.size());
      parallel_for({0, results_}, sources_, [&](Range own) {
        for_parts(own, kCachedValues / strip_, kStripRowGrain, [&](Range rows) {
          multiply(args[Role::Weight], rows, batch, sums.values);
          const StridedRows<float> part{results[samples.begin] + rows.begin, results_};
          for (int64_t i = 0; i < samples.size() && has_bias_; ++i)
            std::copy_n(args[Role::Bias] + rows.begin, rows.size(), part[i]);
          transpose({sums[rows.begin], strip_}, rows.size(), samples.size(), part, has_bias_);
        });
      });
    });
  }

 private:
  void multiply(const float* weight, Range rows, StridedRows<float> batch, float* sums) const {
    for_parts({0, sources_}, depth_, 1, [&](Range depth) {
      multiply_strip({.left = weight + depth.begin * (is_backward_ ? results_ : 1),
                      .rows = weight_rows_[rows],
                      .depths = weight_depths_[{0, depth.size()}],
                      .right = batch[depth.begin],
                      .columns = batch.stride,
                      .result = sums,
                      .result_rows = sum_rows_[rows],
                      .accumulate = depth.begin > 0});
    });
  }

  Pass pass_;
  bool is_backward_;
  bool has_bias_;
  int64_t sources_;  // The values that the pass reads for each sample. It writes `results_`.
  int64_t results_;
  int64_t strip_;
  int64_t depth_;
  OffsetTable weight_rows_;
  OffsetTable weight_depths_;
  OffsetTable sum_rows_;
};

/// Multiplies the transposed output gradient by strips of the input. It writes a few rows at a time, each in order.
class DenseWeightGradient final : public Kernel {
 public:
  DenseWeightGradient(const Dense& op, const KernelSpec& spec)
      : op_(op),
        inputs_(spec.input[0]),
        strip_(strip_columns()),
        depth_(std::min(kMostDepth, most_samples(spec))),
        band_(std::min(round_up(inputs_, strip_), kCachedValues / depth_ / strip_ * strip_)),
        gradient_rows_(op.outputs, depth_),
        samples_(depth_, 1),
        result_rows_(op.outputs, inputs_) {}

  int64_t scratch_bytes() const override { return 4 * depth_ * (band_ + op_.outputs); }

  void run(const KernelArgs& args) override {
    const StridedRows<float> strips{reinterpret_cast<float*>(args.scratch),
                                    depth_};  // Indexed by a strip's first column.
    float* gradient = strips[band_];
    for_parts({0, args.samples}, depth_, 1, [&](Range samples) {
      transpose({args[Role::OutputGradient] + samples.begin * op_.outputs, op_.outputs}, samples.size(), op_.outputs,
                {gradient, depth_});
      for_parts({0, inputs_}, band_, strip_, [&](Range band) {
        for (int64_t column = 0; column < band.size(); column += strip_) {
          const int64_t width = std::min(strip_, band.size() - column);
          copy_rows({args[Role::Input] + samples.begin * inputs_ + band.begin + column, inputs_}, samples.size(), width,
                    {strips[column], round_up(width, kWidestVector)});
        }
        parallel_for({0, op_.outputs}, band.size(), [&](Range own) {
          for_parts(own, kGradientRowsAtOnce, kGradientRowsAtOnce, [&](Range rows) {
            StripProduct product{.left = gradient,
                                 .rows = gradient_rows_[rows],
                                 .depths = samples_[{0, samples.size()}],
                                 .result_rows = result_rows_[rows],
                                 .accumulate = samples.begin > 0 || args.accumulate};
            for (int64_t column = 0; column < band.size(); column += strip_) {
              product.right = strips[column];
              product.columns = std::min(strip_, band.size() - column);
              product.result = args[Role::WeightGradient] + band.begin + column;
              multiply_strip(product);
            }
          });
        });
      });
    });
    if (op_.bias)
      sum_rows(args[Role::OutputGradient], args.samples, op_.outputs, args.accumulate, args[Role::BiasGradient]);
  }

 private:
  Dense op_;
  int64_t inputs_;
  int64_t strip_;
  int64_t depth_;
  int64_t band_;
  OffsetTable gradient_rows_;
  OffsetTable samples_;
  OffsetTable result_rows_;
};

}  // namespace

bool dense_strips_fit(const Dense& op, const KernelSpec& spec) {
  const int64_t inputs = spec.input[0];
  return inputs * op.outputs <= kLargestOffset && std::max(inputs, op.outputs) <= kLargestOffset / kMostDepth;
}

std::unique_ptr<Kernel> make_dense_strips_kernel(const Dense& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<DenseWeightGradient>(op, spec);
  return std::make_unique<DenseProduct>(op, spec);
}

}  // namespace convoy::cpu
