#pragma once

#include "device/device.h"
#include "plan/split/work_split.h"

// How a CallGroup's work is cut into tasks. The cuts follow the number of workers, and change no bit of the result.

namespace convoy {

/// The kernel that a call needs.
KernelSpec spec_of(const Program& program, const WorkSplit& split, const Device& device, int64_t call);

/// How a call's kernel can be cut. Only the calls of tiled groups are.
KernelCut cut_of(const Program& program, const WorkSplit& split, const Device& device, int64_t call);

/// The cut of a weight gradient for leaves that start at these samples or tokens, which may be smaller than planned.
KernelCut cut_for_leaves(KernelCut cut, std::span<const int64_t> starts);

/// The channels that the tiles of a call divide.
int64_t tiled_channels(const Call& call);

/// The terms of a chain in each leaf.
inline int64_t terms_per_leaf(const Program& program, const CallGroup& chain) {
  return chain.term == 0 ? 1 : ceil_div(program.leaf, chain.term);
}

/// The tasks of a chain, for a share of `samples` in `leaves`. They divide the terms if it has any, and else the
/// samples.
int64_t count_pieces(const Program& program, const WorkSplit& split, const CallGroup& chain, int64_t samples,
                     int64_t leaves);

/// The tasks of one tiled call: each takes one part of the samples, and one tile of the channels.
struct TaskGrid {
  int64_t parts = 1;
  int64_t tiles = 1;
  /// For a weight gradient in several parts: each part's leaves, which are a node of the SumTree.
  std::vector<Range> nodes;

  int64_t tasks() const { return parts * tiles; }
};

/// Sets `grid` for a share that gives the kernel `rows` samples or tokens, and whose leaves are the tree's `terms`.
void cut_tiles(const Program& program, const Call& call, const KernelCut& cut, int workers, int64_t rows, Range terms,
               TaskGrid& grid);

/// How many threads have a task, on average over the estimated time of such a share's passes.
double busy_threads(const Program& program, const WorkSplit& split, const Device& device, int64_t samples, Range terms);

/// Whether a training step on this f32 device would, by estimate, be at least 1.5 times as fast in bf16.
bool is_much_faster_in_bf16(const Program& program, const WorkSplit& split, const Device& device);

}  // namespace convoy
