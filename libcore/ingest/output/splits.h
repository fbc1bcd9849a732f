#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"

namespace convoy {

struct Split {
  std::string name;  ///< empty for the whole data set
  double fraction = 1;
};

/// Parses "train=0.8,val=0.2"; an empty text is one split with no name. Throws a usage Error.
std::vector<Split> parse_splits(const std::string& text);

/// How many samples of each class each split gets: `result[split][class]`. Each count is within one of its exact share,
/// and rounding is carried from class to class, so that many small classes do not starve a small split.
std::vector<std::vector<int64_t>> stratified_counts(const std::vector<Split>& splits,
                                                    const std::vector<int64_t>& class_counts);

/// The number of samples of one class in one group.
struct GroupShare {
  uint32_t group = 0;
  int32_t label = 0;
  int64_t samples = 0;
};

struct GroupAllotment {
  std::vector<uint32_t> split_of_group;
  std::vector<std::vector<int64_t>> class_counts;  ///< [split][class]
};

/// Assigns each whole group to the split that most lacks its classes. Larger groups go first, and `key` orders those of
/// similar size. Groups are numbered from 0 without gaps.
GroupAllotment assign_groups(const std::vector<Split>& splits, const std::vector<int64_t>& class_counts,
                             std::vector<GroupShare> shares, RandomKey key);

/// Assigns samples, as they come, to the shards of the splits. Each class fills the splits in turn. Within a split,
/// each class goes round-robin over the shards, so that every shard has the same mix of classes.
class ShardAssigner {
 public:
  /// `allotted[split][class]` samples go to `shards[split]` shards. With `in_order`, shards are filled one after
  /// another instead of round-robin, so that reading them in turn gives the samples in their original order.
  ShardAssigner(const std::vector<std::vector<int64_t>>& allotted, const std::vector<int64_t>& shards, bool in_order);

  /// The shard for the next sample of this class. Shards are numbered through all the splits.
  size_t deal(size_t label);

  /// Reserves room for `settled[split][class]` samples, which deal(label) then leaves for deal(label, split).
  void reserve(const std::vector<std::vector<int64_t>>& settled);

  /// The shard for a sample whose split is already chosen.
  size_t deal(size_t label, size_t split);

 private:
  struct SplitState {
    int64_t first_shard = 0;
    int64_t shards = 0;
    int64_t samples = 0;
    int64_t dealt = 0;
    std::vector<int64_t> left;  ///< for each class, the samples that still have room
    std::vector<int64_t> turn;  ///< for each class, its round-robin counter
  };

  std::vector<SplitState> piles_;
  bool in_order_;
};

}  // namespace convoy
