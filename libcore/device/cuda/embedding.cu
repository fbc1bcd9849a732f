// The weight gradient sorts the indices, so that one thread sums each value of a row in a fixed order, without atomics.

#include <utility>

#include "device/cuda/indexing.h"
#include "device/cuda/packs.h"
#include "device/embedding_indices.h"

namespace convoy::cuda {
namespace {

/// A row of the table in the high half, and the item that names it in the low half. No two are equal.
using RowUse = uint64_t;

/// The sorted uses are cut into stretches of this length. A stretch that names one row is summed first, so that no
/// thread adds up all the uses of a common token.
constexpr Index kStretch = 64;

/// Negative for an index outside the table.
CONVOY_ANYWHERE int32_t row_in(RowUse use) { return static_cast<int32_t>(use >> 32); }
CONVOY_ANYWHERE Index item_in(RowUse use) { return static_cast<Index>(use); }

template <typename Value>
void look_up_rows(cudaStream_t stream, Embedding op, int64_t items, const KernelArgs& args) {
  const float* indices = embedding_indices(args);
  const float* table = args[Role::Weight];
  Value* y = operand<Value>(args, Role::Output);
  const Divisor width(op.width);
  launch_each(stream, items * op.width, [=] CONVOY_KERNEL(Index i) {
    const int32_t row = op.row_of(indices[i / width]);
    y[i] = stored_as<Value>(row < 0 ? 0 : table[row * op.width + i % width]);
  });
}

/// Merges each pair of sorted runs. A thread finds where its use goes by a binary search of the other run.
void merge_runs(cudaStream_t stream, const RowUse* uses, Index count, Index run, RowUse* merged) {
  launch_each(stream, count, [=] CONVOY_KERNEL(Index i) {
    const Index own = i & ~(run - 1);
    const Index other = std::min(own ^ run, count);
    Index low = other;
    for (Index high = std::min(other + run, count); low < high;) {
      const Index middle = low + (high - low) / 2;
      const bool is_before = uses[middle] < uses[i];
      low = is_before ? middle + 1 : low;
      high = is_before ? high : middle;
    }
    merged[(own & ~run) + (i - own) + (low - other)] = uses[i];
  });
}

/// Returns the call's uses in order, in one of the two arrays that begin the scratch memory.
const RowUse* sort_uses(cudaStream_t stream, Embedding op, Index count, const KernelArgs& args) {
  const float* indices = embedding_indices(args);
  auto* uses = reinterpret_cast<RowUse*>(args.scratch);
  RowUse* spare = uses + count;
  launch_each(stream, count,
              [=] CONVOY_KERNEL(Index i) { uses[i] = RowUse{static_cast<Index>(op.row_of(indices[i]))} << 32 | i; });
  for (Index run = 1; run < count; run *= 2) {
    merge_runs(stream, uses, count, run, spare);
    std::swap(uses, spare);
  }
  return uses;
}

template <typename Value>
void sum_into_rows(cudaStream_t stream, Embedding op, int64_t items, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  float* gradient = args[Role::WeightGradient];
  if (!args.accumulate) launch_each(stream, op.categories * op.width, [=] CONVOY_KERNEL(Index i) { gradient[i] = 0; });
  const Index count = narrow_count(items);
  const RowUse* uses = sort_uses(stream, op, count, args);
  auto* stretch_sums = reinterpret_cast<float*>(args.scratch + 2 * items * sizeof(RowUse));
  const Divisor width(op.width);
  launch_each(stream, items / kStretch * op.width, [=] CONVOY_KERNEL(Index i) {
    const RowUse* own = uses + i / width * kStretch;
    if (row_in(own[0]) < 0 || row_in(own[0]) != row_in(own[kStretch - 1])) return;
    float sum = 0;
    for (Index k = 0; k < kStretch; ++k) sum += widen(dy[item_in(own[k]) * width.value() + i % width]);
    stretch_sums[i] = sum;
  });
  launch_each(stream, items * op.width, [=] CONVOY_KERNEL(Index i) {
    const Index first = i / width;
    const int32_t row = row_in(uses[first]);
    if (row < 0 || (first > 0 && row_in(uses[first - 1]) == row)) return;
    const auto names_row = [&](Index k) { return k < count && row_in(uses[k]) == row; };
    float sum = 0;
    for (Index k = first; names_row(k);) {
      const bool is_summed = k % kStretch == 0 && names_row(k + kStretch - 1);
      sum += is_summed ? stretch_sums[k / kStretch * width.value() + i % width]
                       : widen(dy[item_in(uses[k]) * width.value() + i % width]);
      k += is_summed ? kStretch : 1;
    }
    gradient[row * op.width + i % width] += sum;
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Embedding& op, const KernelSpec& spec, const Context& context) {
  const bool is_backward = spec.pass == Pass::BackwardWeights;
  const int64_t length = element_count(spec.input);
  const int64_t items = most_samples(spec) * length;
  narrow_count(op.categories * op.width);
  return kernel_of_values(
      context,
      [=, stream = context.stream](auto value, const KernelArgs& args) {
        if (is_backward) return sum_into_rows<decltype(value)>(stream, op, args.samples * length, args);
        look_up_rows<decltype(value)>(stream, op, args.samples * length, args);
      },
      is_backward ? 2 * items * int64_t{sizeof(RowUse)} + items / kStretch * op.width * int64_t{sizeof(float)} : 0);
}

}  // namespace convoy::cuda
