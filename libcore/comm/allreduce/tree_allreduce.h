#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/parallel/sum_tree.h"
#include "comm/chunked_transfer.h"

namespace convoy {

/// Sums arrays over the ranks in the order of a SumTree, whose terms the ranks hold. Each rank adds up one slice of all
/// the ranks' nodes, and hands that slice round. With one node a rank, it sends no more than any allreduce.
class TreeAllreduce {
 public:
  /// Collective. Duplicates the communicator.
  explicit TreeAllreduce(Communicator& ranks) : channel_(ranks.duplicate()), transfer_(*channel_) {}

  /// Collective. `terms` has each rank's range of terms, consecutive in rank order. `nodes` are the values of this
  /// rank's tree_nodes(), each as long as `total`. They are overwritten, and `total` may be one of them.
  void sum(std::span<const Range> terms, std::span<float* const> nodes, std::span<float> total);

  /// The bytes that a rank needs for received values, if the ranks together have `nodes` nodes of `values` values.
  static int64_t memory_bytes(int ranks, int64_t nodes, int64_t values);

  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  void sum_piece(Range piece, std::span<float* const> nodes, float* total);
  void trade(const float* sent, int64_t sent_values, int to, float* received, int64_t received_values, int from);

  std::unique_ptr<Communicator> channel_;
  ChunkedTransfer transfer_;
  std::vector<Range> all_nodes_;
  std::vector<int64_t> first_node_;  // by rank; the last entry is the total of nodes
  std::vector<float> received_;      // this rank's slice of each of all_nodes_
  SumTree<float*> tree_;
  int64_t bytes_sent_ = 0;
};

}  // namespace convoy
