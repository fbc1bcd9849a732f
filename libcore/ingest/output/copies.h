#pragma once

#include <optional>
#include <vector>

#include "ingest/output/buckets.h"
#include "ingest/output/splits.h"

namespace convoy {

/// The splits of the samples that have copies, for a reader that goes through the samples in rising Shuffler::order().
class SettledSplits {
 public:
  SettledSplits(Path scratch, uint64_t last_order);

  void settle(uint64_t order, uint32_t split) { all_.add(order >> shift_, {order, split}); }

  /// Nothing for a sample without copies. Call it in rising order, after the last settle().
  std::optional<uint32_t> split_of(uint64_t order);

 private:
  struct Entry {
    uint64_t order;
    uint64_t split;
  };

  Buckets<Entry> all_;
  int shift_;
  size_t bucket_ = kBuckets;
  std::vector<Entry> ahead_;  // what is left of that bucket, with the next sample last
};

struct CopyAllotment {
  int64_t repeats = 0;  ///< samples with the input of an earlier one
  SettledSplits splits;
  std::vector<std::vector<int64_t>> class_counts;  ///< of the samples that `splits` settles, by split and class
};

struct JoinedGroups {
  int64_t repeats = 0;                 ///< samples with the input of an earlier one of another group
  std::vector<uint32_t> joined_group;  ///< of each group, numbered from 0 without gaps
};

/// Finds the samples whose inputs are equal. Their hashes go to buckets on disk, and only a few buckets are in memory
/// at once. Two inputs that differ but share a hash would merely stay in one split.
class Copies {
 public:
  explicit Copies(const Path& scratch) : scratch_(scratch), records_(scratch) {}

  /// Call in source order. `place` is the sample's group if there are groups, and otherwise its Shuffler::order().
  /// `rank` counts the earlier samples of its class.
  void add(ByteView input, uint64_t place, int32_t label, int64_t rank);

  /// Gives each set of copies whole to a split with room for it in `quotas`, which come from allot_samples(). That is
  /// the split that most lacks its class; or without `key`, the one that its first sample would go to.
  /// `classes` turns the labels of add() into those of `quotas`.
  CopyAllotment allot(const std::vector<std::vector<int64_t>>& quotas, const std::vector<int32_t>& classes,
                      std::optional<RandomKey> key) const;

  /// Makes one group of those that share an input.
  JoinedGroups join_groups(size_t groups) const;

 private:
  struct Record {
    uint64_t hash;
    uint64_t place;
    uint64_t rank : 40;
    uint64_t label : 24;
  };

  /// The samples with one input.
  struct Set {
    Record first;
    int64_t samples = 0;
    uint32_t split = 0;
  };

  Path scratch_;
  Buckets<Record> records_;
  int64_t samples_ = 0;
  uint64_t last_place_ = 0;
};

}  // namespace convoy
