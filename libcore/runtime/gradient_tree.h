#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/parallel/sum_tree.h"
#include "runtime/execution_context.h"

namespace convoy {

/// Memory for partial sums. It loses its contents when it grows.
struct GrowingBuffer {
  DeviceBuffer buffer;
  int64_t values = 0;

  float* reserve(const Device& device, int64_t wanted);
};

/// A rank's part of the SumTree over a step's leaves. Between accumulation steps it is a stack of nodes, each a flat
/// gradient that all workers share. Tasks add to it a tile or a block at a time, so no worker has a gradient of its
/// own.
///
/// If it is not `is_ordered`, there is one flat gradient, and the one worker's kernels add to it directly.
class GradientTree {
 public:
  /// Where the gradients of one tile lie, for the weight and for the bias. A range is empty if there is none.
  using TilePlaces = std::array<Range, 2>;
  using TileSums = std::array<float*, 2>;

  /// Copies of one tensor's gradient that tasks have written, and that are still to be added to the tree.
  struct Partials {
    Range place;     ///< in the flat gradient
    float* first;    ///< the first copy
    int64_t stride;  ///< from one copy to the next
    /// Each copy's node. If this is empty, each leaf has `per_leaf` copies, of which those with samples count.
    std::span<const Range> nodes;
    int64_t per_leaf = 1;
  };

  /// `most_nodes` is the most that the stack holds after any accumulation step. Each has room for `values`.
  GradientTree(ExecutionContext& context, int64_t values, int64_t most_nodes, bool is_ordered);

  bool is_ordered() const { return is_ordered_; }

  /// Begins a tree of `terms` leaves.
  void start_step(int64_t terms);

  /// Begins to add the leaves `terms`, which follow those of the last accumulation step.
  void start_accum_step(Range terms);
  Range terms() const { return terms_; }

  /// The nodes as they are once the accumulation step has ended. If there are none, one spare array.
  std::span<float* const> nodes() const { return std::span(nodes_).first(std::max<size_t>(1, height())); }
  size_t height() const { return after_.nodes().size(); }

  /// Sums one tile over the leaves `some`, on a worker's thread. `compute(node, sums, accumulate)` must write or add
  /// the gradient of up to `cut.most_leaves`. The result goes to `partial`, or onto the stack if that is null.
  void sum_tile(int worker, const TilePlaces& places, Range some, const KernelCut& cut, const TileSums* partial,
                FunctionRef<void(Range, const TileSums&, bool)> compute);

  /// Adds the copies to the stack, with all threads. `leaf_starts` is as for Executor::start_accum_step().
  void add_partials(std::span<const Partials> all, std::span<const int64_t> leaf_starts);

 private:
  struct alignas(64) ThreadState {
    SumTree<size_t> tree;  // a handle is the node's height in the stack
    std::vector<GrowingBuffer> tiles;
  };

  void add_block(SumTree<size_t>& tree, const Partials& partials, Range block, std::span<const int64_t> leaf_starts);

  ExecutionContext& context_;
  bool is_ordered_;
  std::vector<DeviceBuffer> buffers_;
  std::vector<float*> nodes_;
  Range terms_;
  SumTree<size_t> before_;
  SumTree<size_t> after_;
  std::vector<ThreadState> threads_;
  std::vector<int64_t> block_ends_;
};

}  // namespace convoy
