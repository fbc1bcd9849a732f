#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/shape.h"
#include "comm/allreduce/shared_sums.h"
#include "comm/chunked_transfer.h"

// Sums over ranks in the order of a SumTree, whose terms the ranks hold. The bits do not depend on who holds which.

namespace convoy {

/// Says who holds the terms of a SumTree. Every rank must have the same.
struct TreeHolders {
  int64_t terms = 0;
  /// The largest nodes that some consecutive ranks can sum by themselves, in order.
  std::function<std::vector<Range>(Range ranks)> nodes_of;
};

/// Sums a short array over some consecutive ranks, by recursive doubling: each sends about log2(ranks) messages.
/// Collective over `ranks`. `values` holds this rank's nodes, of `width` values each, and then the total.
/// Returns the bytes that this rank sent.
template <typename Value>
int64_t sum_by_doubling(Communicator& channel, Range ranks, const TreeHolders& holders, int64_t width,
                        std::vector<Value>& values);

/// Where a range of a flat array lies in memory.
struct ArrayRun {
  Range place;
  float* values;
};

/// Reduce-scatter and all-gather for long arrays. An array is cut into chunks, and each rank owns a slice of each
/// chunk.
///
/// The ranks work in levels: first those of a host, through shared memory, and then one level for each prime factor of
/// the number of hosts. At each level a few ranks trade parts of what they have left. If each rank holds one node, it
/// sends no more than in any allreduce.
class TreeAllreduce {
 public:
  /// Slices start at multiples of this.
  static constexpr int64_t kSliceGrain = 1024;

  /// The length of the chunks into which an array of `values` is cut.
  static int64_t chunk_values(int64_t values, int ranks, bool spans_hosts);

  /// Collective. Duplicates the communicator. `spans_hosts` is for chunk_values().
  TreeAllreduce(Communicator& ranks, bool spans_hosts);

  /// The slices that `rank` owns of an array of `values`, in order. None is empty.
  std::vector<Range> slices_of(int64_t values, int rank) const;

  /// Collective. Sums the chunks in `part` of an array of `values`. `nodes` are this rank's, or one spare array if it
  /// holds none. All are overwritten, and the first gets the totals of this rank's slices.
  void reduce_scatter(int64_t values, Range part, const TreeHolders& holders, std::span<float* const> nodes);

  /// Collective. Copies each rank's slices of the chunks in `part` to all ranks. `runs` tile the array, in order.
  void all_gather(Range part, std::span<const ArrayRun> runs);

  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  /// Some ranks that trade with each other: this one, and those that lie multiples of `stride` away within a block.
  struct Level {
    int members;
    int stride;
    bool is_shared;

    int place_of(int rank) const { return rank / stride % members; }
    int peer_of(int rank, int place) const { return rank + (place - place_of(rank)) * stride; }
  };

  /// One node's values for some part of a chunk.
  struct Term {
    Range node;
    float* values;
    bool is_borrowed = false;  ///< lies in another rank's tray
  };

  Range slice_of(Range chunk, int rank, size_t levels) const;
  void trade_terms(const Level& level, Range part, const TreeHolders& holders);
  void join_terms(int64_t terms, int64_t count);
  void gather_parts(const Level& level, Range part, std::span<const ArrayRun> runs);
  float* take_scratch(int64_t count);
  /// The shared memory through which values go from one rank of a host to another, in this turn.
  float* tray(int from, int to) const;

  std::unique_ptr<Communicator> channel_;
  ChunkedTransfer transfer_;
  bool spans_hosts_;
  std::vector<Level> levels_;
  int64_t tray_values_ = 0;
  std::optional<SharedMemory> shared_;
  std::optional<HostBarrier> barrier_;
  size_t turn_ = 0;
  std::vector<Term> terms_;
  std::vector<std::vector<float>> scratch_;
  size_t used_scratch_ = 0;
  int64_t bytes_sent_ = 0;
};

}  // namespace convoy
