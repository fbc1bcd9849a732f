#pragma once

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

}  // namespace convoy
