#include "device/cpu/embedding.h"

#include "device/cpu/kernels.h"
#include "device/cpu/leaf_sums.h"
#include "device/embedding_indices.h"

namespace convoy::cpu {
namespace {

// A call writes its whole tile of the table, so it takes the leaves of up to this many indices.
constexpr int64_t kMostSortedIndices = int64_t{1} << 17;

/// Sorts the call's indices by row, and sums only the rows that they name. Leaves that lack a row would add zeros to
/// it, so leaving them out keeps the bits of a SumTree.
class EmbeddingGradient final : public Kernel {
 public:
  EmbeddingGradient(const Embedding& op, const KernelSpec& spec)
      : op_(op),
        length_(element_count(spec.input)),
        most_leaves_(spec.sums_leaves ? cut_of_embedding(spec).most_leaves : 1),
        most_uses_(most_leaves_ * most_samples(spec) * length_) {}

  int64_t scratch_bytes() const override {
    return most_uses_ * int64_t{sizeof(Use)} + 4 * stack_rows(most_leaves_) * op_.width;
  }

  void run(const KernelArgs& args) override {
    const Range tile = args.tile(op_.categories);
    float* gradient = args[Role::WeightGradient];
    if (!args.accumulate) std::fill_n(gradient, tile.size() * op_.width, 0.0F);

    const float* indices = embedding_indices(args);
    Use* const uses = reinterpret_cast<Use*>(args.scratch);
    Use* end = uses;
    for (int64_t item = 0; item < args.samples * length_; ++item) {
      const int64_t row = op_.row_of(indices[item]);
      if (row >= tile.begin && row < tile.end) *end++ = {row, item};
    }
    std::sort(uses, end,
              [](Use one, Use other) { return std::tie(one.row, one.item) < std::tie(other.row, other.item); });
    auto* sums = reinterpret_cast<float*>(uses + most_uses_);
    for (Use* first = uses; first != end;) {
      Use* last = std::find_if(first, end, [&](Use use) { return use.row != first->row; });
      sum_node(args, {first, last}, {0, args.leaf_count()}, sums);
      sum_rows(sums, 1, op_.width, true, gradient + (first->row - tile.begin) * op_.width);
      first = last;
    }
  }

 private:
  struct Use {
    int64_t row;
    int64_t item;
  };

  /// Sums a row's `uses`, which lie in `leaves`, into `sums`. The rows after `sums` are the stack.
  void sum_node(const KernelArgs& args, std::span<const Use> uses, Range leaves, float* sums) const {
    if (leaves.size() == 1 || uses.size() == 1) {
      for (const Use& use : uses)
        sum_rows(operand(args, Role::OutputGradient) + use.item * op_.width, 1, op_.width, &use != uses.data(), sums);
      return;
    }
    const Range left = leaves.part(0, 2);
    const Range right = leaves.part(1, 2);
    const auto middle = std::ranges::lower_bound(uses, args.samples_of(right).begin * length_, {}, &Use::item);
    if (middle == uses.begin()) return sum_node(args, uses, right, sums);
    sum_node(args, {uses.begin(), middle}, left, sums);
    if (middle == uses.end()) return;
    sum_node(args, {middle, uses.end()}, right, sums + op_.width);
    sum_rows(sums + op_.width, 1, op_.width, true, sums);
  }

  Embedding op_;
  int64_t length_;  // The indices in a sample.
  int64_t most_leaves_;
  int64_t most_uses_;
};

}  // namespace

KernelCut cut_of_embedding(const KernelSpec& spec) {
  return {.tile_grain = 1,
          .most_leaves = leaves_within(kMostSortedIndices, most_samples(spec) * element_count(spec.input)),
          .adds_once = true};
}

std::unique_ptr<Kernel> make_kernel(const Embedding& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<EmbeddingGradient>(op, spec);
  return kernel_from([op, length = element_count(spec.input)](const KernelArgs& args) {
    const float* indices = embedding_indices(args);
    parallel_for({0, args.samples * length}, op.width, [&](Range items) {
      for (int64_t item = items.begin; item < items.end; ++item) {
        const int64_t row = op.row_of(indices[item]);
        const Values result = operand(args, Role::Output) + item * op.width;
        row < 0 ? clear(result, op.width) : convert(args[Role::Weight] + row * op.width, op.width, result);
      }
    });
  });
}

}  // namespace convoy::cpu
