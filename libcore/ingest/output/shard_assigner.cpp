#include "ingest/output/shard_assigner.h"

#include <algorithm>

#include "base/error.h"

namespace convoy {

ShardAssigner::ShardAssigner(const std::vector<std::vector<int64_t>>& allotted, const std::vector<int64_t>& shards,
                             bool in_order)
    : in_order_(in_order) {
  int64_t first_shard = 0;
  for (size_t split = 0; split < allotted.size(); ++split) {
    SplitState& pile =
        piles_.emplace_back(SplitState{.first_shard = first_shard, .shards = shards[split], .left = allotted[split]});
    // Each class starts where the last one will end, which keeps the shards' sizes within one.
    for (const int64_t count : allotted[split]) {
      pile.turn.push_back(pile.samples);
      pile.samples += count;
    }
    first_shard += pile.shards;
  }
}

size_t ShardAssigner::deal(size_t label) {
  const auto pile = std::ranges::find_if(piles_, [&](const SplitState& each) { return each.left[label] > 0; });
  ensure(pile != piles_.end(), "every sample was allotted to a split");
  --pile->left[label];
  return deal(label, pile - piles_.begin());
}

void ShardAssigner::reserve(const std::vector<std::vector<int64_t>>& settled) {
  for (size_t split = 0; split < piles_.size(); ++split)
    std::ranges::transform(piles_[split].left, settled[split], piles_[split].left.begin(), std::minus());
}

size_t ShardAssigner::deal(size_t label, size_t split) {
  SplitState& pile = piles_[split];
  const int64_t shard = in_order_ ? pile.dealt++ * pile.shards / pile.samples : pile.turn[label]++ % pile.shards;
  return static_cast<size_t>(pile.first_shard + shard);
}

}  // namespace convoy
