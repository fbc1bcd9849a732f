#include <algorithm>

#include "device/cpu/dense.h"
#include "device/cpu/strips.h"
#include "device/cpu/threads.h"
#include "device/cpu/vector_loops.h"

namespace convoy::cpu {
namespace {

// Rows that lie far apart meet in the caches' sets, so few are read at a time.
constexpr int64_t kNearRows = 512;
constexpr int64_t kFarRowsAtOnce = 32;
constexpr int64_t kNearRowsAtOnce = 256;
constexpr int64_t kTransposedAtOnce = int64_t{1} << 16;

/// Offsets that are `step` apart.
class Ladder {
 public:
  Ladder(int64_t count, int64_t step) : offsets_(count) {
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

/// Multiplies the weights by the transposed input, since only then are they the factor that is read in place.
class DenseForward final : public Kernel {
 public:
  DenseForward(const Dense& op, const KernelSpec& spec)
      : op_(op),
        inputs_(spec.input[0]),
        strip_(std::min(strip_columns(), round_up(std::ranges::max(spec.sample_counts), kWidestVector))),
        depth_(std::min(inputs_, kTransposedAtOnce / strip_)),
        weight_rows_(op.outputs, inputs_),
        sum_rows_(op.outputs, strip_),
        values_(depth_, 1) {}

  int64_t scratch_bytes() const override { return 4 * (depth_ + op_.outputs) * strip_; }

  void run(const KernelArgs& args) override {
    const Rows<float> input{reinterpret_cast<float*>(args.scratch), strip_};
    const Rows<float> sums{input[depth_], strip_};
    for_parts({0, args.samples}, strip_, kWidestVector, [&](Range samples) {
      for_parts({0, inputs_}, depth_, 1, [&](Range depth) {
        transpose({args[Role::Input] + samples.begin * inputs_ + depth.begin, inputs_}, samples.size(), depth.size(),
                  input);
        clear_margin(input, depth.size(), samples.size());
        share_out({0, op_.outputs}, depth.size(), [&](Range rows) {
          multiply_strip({args[Role::Weight] + depth.begin,
                          weight_rows_[rows],
                          values_[{0, depth.size()}],
                          {input.values, strip_},
                          round_up(samples.size(), kWidestVector),
                          sums.values,
                          sum_rows_[rows],
                          depth.begin > 0});
        });
      });
      const Rows<float> output{args[Role::Output] + samples.begin * op_.outputs, op_.outputs};
      for (int64_t i = 0; i < samples.size() && op_.bias; ++i) std::copy_n(args[Role::Bias], op_.outputs, output[i]);
      transpose({sums.values, strip_}, op_.outputs, samples.size(), output, op_.bias);
    });
  }

 private:
  Dense op_;
  int64_t inputs_;
  int64_t strip_;
  int64_t depth_;
  Ladder weight_rows_;
  Ladder sum_rows_;
  Ladder values_;
};

/// Both backward passes multiply the output gradient, as it is or transposed, by a matrix as wide as the input.
class DenseBackward final : public Kernel {
 public:
  DenseBackward(const Dense& op, const KernelSpec& spec)
      : op_(op),
        is_for_data_(spec.pass == Pass::BackwardData),
        inputs_(spec.input[0]),
        strip_(strip_columns()),
        samples_(std::ranges::max(spec.sample_counts), op.outputs),
        outputs_(op.outputs, 1),
        result_rows_(is_for_data_ ? std::ranges::max(spec.sample_counts) : op.outputs, inputs_) {}

  void run(const KernelArgs& args) override {
    share_out({0, ceil_div(inputs_, strip_)}, args.samples * op_.outputs, [&](Range strips) {
      const Range all_rows{0, is_for_data_ ? args.samples : op_.outputs};
      const Range all_depth{0, is_for_data_ ? op_.outputs : args.samples};
      for_parts(all_rows, is_for_data_ ? 4 * kStripRowGrain : kStripRowGrain, kStripRowGrain, [&](Range rows) {
        for_parts(all_depth, inputs_ <= kNearRows ? kNearRowsAtOnce : kFarRowsAtOnce, 1,
                  [&](Range depth) { multiply(args, rows, depth, strips); });
      });
    });
    if (op_.bias && !is_for_data_)
      sum_rows(args[Role::OutputGradient], args.samples, op_.outputs, args.accumulate, args[Role::BiasGradient]);
  }

 private:
  void multiply(const KernelArgs& args, Range rows, Range depth, Range strips) const {
    for (int64_t column = strips.begin * strip_; column < strips.end * strip_; column += strip_) {
      multiply_strip(
          {.left = args[Role::OutputGradient],
           .rows = (is_for_data_ ? samples_ : outputs_)[rows],
           .depths = (is_for_data_ ? outputs_ : samples_)[depth],
           .right = {args[is_for_data_ ? Role::Weight : Role::Input] + depth.begin * inputs_ + column, inputs_},
           .columns = std::min(strip_, inputs_ - column),
           .result = args[is_for_data_ ? Role::InputGradient : Role::WeightGradient] + column,
           .result_rows = result_rows_[rows],
           .accumulate = depth.begin > 0 || (args.accumulate && !is_for_data_)});
    }
  }

  Dense op_;
  bool is_for_data_;
  int64_t inputs_;
  int64_t strip_;
  Ladder samples_;
  Ladder outputs_;
  Ladder result_rows_;
};

}  // namespace

bool dense_strips_fit(const Dense& op, const KernelSpec& spec) {
  const int64_t inputs = spec.input[0];
  const int64_t samples = std::max(std::ranges::max(spec.sample_counts), strip_columns());
  return (spec.pass <= Pass::Forward || inputs % kWidestVector == 0) && inputs * op.outputs <= kLargestOffset &&
         std::max(inputs, op.outputs) <= kLargestOffset / samples;
}

std::unique_ptr<Kernel> make_dense_strips_kernel(const Dense& op, const KernelSpec& spec) {
  if (spec.pass <= Pass::Forward) return std::make_unique<DenseForward>(op, spec);
  return std::make_unique<DenseBackward>(op, spec);
}

}  // namespace convoy::cpu
