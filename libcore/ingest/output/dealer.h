#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace convoy {

/// Sends samples, as they come, to the shards of the splits. Each class fills the splits in turn. Within a split, a
/// class is dealt round the shards like cards, so that every shard has the mix of the whole.
class Dealer {
 public:
  /// `allotted[split][class]` samples go to `shards[split]` shards. With `in_order`, shards are filled one after
  /// another instead, so that reading them in turn gives the samples back as they came.
  Dealer(const std::vector<std::vector<int64_t>>& allotted, const std::vector<int64_t>& shards, bool in_order);

  /// The shard for the next sample of this class. Shards are numbered through all the splits.
  size_t deal(size_t label);

  /// Keeps room for `settled[split][class]` samples, so that deal(label) does not take it.
  void reserve(const std::vector<std::vector<int64_t>>& settled);

  /// The shard for a sample whose split is settled.
  size_t deal(size_t label, size_t split);

 private:
  struct Pile {
    int64_t first_shard = 0;
    int64_t shards = 0;
    int64_t samples = 0;
    int64_t dealt = 0;
    std::vector<int64_t> left;  ///< per class
    std::vector<int64_t> turn;  ///< per class
  };

  std::vector<Pile> piles_;
  bool in_order_;
};

}  // namespace convoy
