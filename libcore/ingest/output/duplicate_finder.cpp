#include "ingest/output/duplicate_finder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/hash.h"
#include "ingest/output/hash_index.h"

namespace convoy {
namespace {

using SplitCounts = std::vector<std::vector<int64_t>>;

/// A data set of up to this many samples is settled in one batch, so that its largest sets of copies go first.
constexpr int64_t kSamplesPerBatch = int64_t{1} << 17;

/// The split that a class's sample number `rank` goes to when the splits are filled in turn.
size_t split_of_rank(const SplitCounts& quotas, size_t label, int64_t rank) {
  size_t split = 0;
  while (rank >= quotas[split][label]) rank -= quotas[split++][label];
  return split;
}

/// Of the splits with room for `samples` more, the first from `preferred` on, or else the emptiest.
uint32_t split_with_room(const SplitCounts& quotas, const SplitCounts& taken, size_t label, int64_t samples,
                         std::optional<size_t> preferred) {
  const auto cost = [&](size_t split) {
    const bool overflows = taken[split][label] + samples > quotas[split][label];
    if (preferred && !overflows)
      return std::pair(false, static_cast<double>((split + quotas.size() - *preferred) % quotas.size()));
    const double half_way = static_cast<double>(taken[split][label]) + static_cast<double>(samples) / 2;
    return std::pair(overflows, half_way / std::max(0.5, static_cast<double>(quotas[split][label])));
  };
  uint32_t best = 0;
  for (uint32_t split = 1; split < quotas.size(); ++split) {
    if (cost(split) < cost(best)) best = split;
  }
  return best;
}

}  // namespace

DuplicateSplits::DuplicateSplits(Path scratch, uint64_t last_order)
    : all_(std::move(scratch)), shift_(std::max(0, static_cast<int>(std::bit_width(last_order)) - kBucketBits)) {}

std::optional<uint32_t> DuplicateSplits::split_of(uint64_t order) {
  if (order >> shift_ != bucket_) {
    bucket_ = order >> shift_;
    all_.read(bucket_, [&](const Entry& entry) { ahead_.push_back(entry); });
    std::ranges::sort(ahead_, std::greater(), &Entry::order);
  }
  if (ahead_.empty() || ahead_.back().order != order) return std::nullopt;
  const auto split = static_cast<uint32_t>(ahead_.back().split);
  ahead_.pop_back();
  return split;
}

void DuplicateFinder::add(ByteView input, uint64_t place, int32_t label, int64_t rank) {
  const uint64_t hash = hash_bytes(input);
  records_.add(hash >> (64 - kBucketBits), {hash, place, static_cast<uint64_t>(rank), static_cast<uint64_t>(label)});
  last_place_ = std::max(last_place_, place);
  ++samples_;
}

CopyAllotment DuplicateFinder::allot(const SplitCounts& quotas, const std::vector<int32_t>& classes,
                                     std::optional<RandomKey> key) const {
  CopyAllotment result{.splits = DuplicateSplits(scratch_, last_place_),
                       .class_counts = SplitCounts(quotas.size(), std::vector<int64_t>(quotas[0].size()))};
  SplitCounts& taken = result.class_counts;
  const size_t batch = std::max<size_t>(1, kBuckets * kSamplesPerBatch / samples_);
  HashIndex index;
  std::vector<Set> sets;
  for (size_t first = 0; first < kBuckets; first += batch) {
    const auto read_batch = [&](const auto& visit) {
      for (size_t bucket = first; bucket < std::min(first + batch, kBuckets); ++bucket) records_.read(bucket, visit);
    };
    index.clear();
    sets.clear();
    read_batch([&](const Record& record) {
      const size_t set = index.add(record.hash);
      if (set == sets.size()) sets.push_back({record});
      ++sets[set].samples;
    });
    std::vector<std::tuple<int64_t, uint64_t, Set*>> queue;
    for (Set& set : sets) {
      if (set.samples > 1)
        queue.emplace_back(key ? -set.samples : 0, key ? key->bits(set.first.hash) : set.first.place, &set);
    }
    if (queue.empty()) continue;
    std::ranges::sort(queue);
    for (const auto& [size, order, set] : queue) {
      const size_t label = classes[set->first.label];
      const auto rank = static_cast<int64_t>(set->first.rank);
      set->split = split_with_room(quotas, taken, label, set->samples,
                                   key ? std::nullopt : std::optional(split_of_rank(quotas, label, rank)));
      taken[set->split][label] += set->samples;
      result.repeats += set->samples - 1;
    }
    read_batch([&](const Record& record) {
      const Set& set = sets[index.add(record.hash)];
      if (set.samples == 1) return;
      result.splits.settle(record.place, set.split);
      // The whole set was counted under the class of its first sample.
      --taken[set.split][classes[set.first.label]];
      ++taken[set.split][classes[record.label]];
    });
  }
  return result;
}

JoinedGroups DuplicateFinder::join_groups(size_t groups) const {
  // Union-find, in which a group's parent never has a higher number.
  std::vector<uint32_t> parent(groups);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](uint32_t group) {
    while (parent[group] != group) group = parent[group] = parent[parent[group]];
    return group;
  };
  JoinedGroups result;
  HashIndex index;
  std::vector<uint32_t> first_group;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    index.clear();
    first_group.clear();
    records_.read(bucket, [&](const Record& record) {
      const size_t set = index.add(record.hash);
      const auto group = static_cast<uint32_t>(record.place);
      if (set == first_group.size()) first_group.push_back(group);
      if (first_group[set] == group) return;
      ++result.repeats;
      const uint32_t one = root_of(group);
      const uint32_t other = root_of(first_group[set]);
      parent[std::max(one, other)] = std::min(one, other);
    });
  }
  uint32_t count = 0;
  for (size_t group = 0; group < groups; ++group)
    result.joined_group.push_back(parent[group] == group ? count++ : result.joined_group[parent[group]]);
  return result;
}

}  // namespace convoy
