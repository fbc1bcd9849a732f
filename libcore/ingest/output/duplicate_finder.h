#pragma once

#include <optional>
#include <vector>

#include "ingest/output/buckets.h"
#include "ingest/output/splits.h"

namespace convoy {

/// Records the split of each sample that has copies, to be looked up in rising Shuffler::order().
class DuplicateSplits {
 public:
  DuplicateSplits(Path scratch, uint64_t last_order);

  void settle(uint64_t order, uint32_t split) { all_.add(order >> shift_, {order, split}); }

  /// Returns nothing for a sample without copies. Call it in rising `order`, after the last settle().
  std::optional<uint32_t> split_of(uint64_t order);

 private:
  struct Entry {
    uint64_t order;
    uint64_t split;
  };

  Buckets<Entry> all_;
  int shift_;
  size_t bucket_ = kBuckets;
  std::vector<Entry> ahead_;  // the rest of bucket `bucket_`, with the next sample last
};

struct CopyAllotment {
  int64_t repeats = 0;  ///< samples with the input of an earlier one
  DuplicateSplits splits;
  std::vector<std::vector<int64_t>> class_counts;  ///< [split][class], for the samples in `splits`
};

struct JoinedGroups {
  int64_t repeats = 0;                 ///< samples with the input of an earlier one of another group
  std::vector<uint32_t> joined_group;  ///< each group's new number, from 0 without gaps
};

/// Finds duplicates: samples whose inputs are equal. Their hashes go to buckets on disk, and only a few buckets are in
/// memory at once. A hash collision merely keeps two different inputs in one split.
class DuplicateFinder {
 public:
  explicit DuplicateFinder(const Path& scratch) : scratch_(scratch), records_(scratch) {}

  /// Call in source order. `place` is the sample's group if there are groups, and otherwise its Shuffler::order().
  /// `rank` counts the earlier samples of its class.
  void add(ByteView input, uint64_t place, int32_t label, int64_t rank);

  /// Assigns each set of copies to one split that has room for it in `quotas`, which come from stratified_counts().
  /// With `key` it prefers the split that most lacks the set's class, and otherwise the split that the set's first
  /// sample would go to. `classes` maps the labels of add() to those of `quotas`.
  CopyAllotment allot(const std::vector<std::vector<int64_t>>& quotas, const std::vector<int32_t>& classes,
                      std::optional<RandomKey> key) const;

  /// Merges the groups that share an input.
  JoinedGroups join_groups(size_t groups) const;

 private:
  struct Record {
    uint64_t hash;
    uint64_t place;
    uint64_t rank : 40;
    uint64_t label : 24;
  };

  /// A set of samples with the same input.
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
