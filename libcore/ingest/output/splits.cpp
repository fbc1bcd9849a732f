#include "ingest/output/splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

// Lets 0.333,0.333,0.333 pass.
constexpr double kFractionSlack = 0.0011;

Error bad_split(const std::string& problem) {
  return usage_error("--split: " + problem, "write it as --split train=0.8,val=0.2");
}

}  // namespace

std::vector<Split> parse_splits(const std::string& text) {
  if (text.empty()) return {Split{}};
  std::vector<Split> splits;
  double total = 0;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> sides = split(item, '=');
    const std::string name(trim(sides[0]));
    const double fraction = sides.size() == 2 ? parse_number(trim(sides[1])).value_or(0) : 0;
    if (fraction <= 0 || fraction > 1)
      throw bad_split(fmt::format("{} is not a name and a fraction from 0 to 1", in_quotes(item)));
    if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos) {
      throw bad_split(fmt::format("{} cannot be the name of a split's folder", in_quotes(name)));
    }
    if (std::ranges::find(splits, name, &Split::name) != splits.end())
      throw bad_split(fmt::format("{} is named twice", in_quotes(name)));
    splits.push_back({name, fraction});
    total += fraction;
  }
  if (std::abs(total - 1) > kFractionSlack)
    throw bad_split(fmt::format("the fractions add up to {:g}, not to 1", total));
  for (Split& each : splits) each.fraction /= total;
  return splits;
}

std::vector<std::vector<int64_t>> stratified_counts(const std::vector<Split>& splits,
                                                    const std::vector<int64_t>& class_counts) {
  std::vector<std::vector<int64_t>> allotted(splits.size(), std::vector<int64_t>(class_counts.size()));
  std::vector<double> owed(splits.size());
  std::vector<size_t> most_owed(splits.size());
  for (size_t label = 0; label < class_counts.size(); ++label) {
    int64_t left = class_counts[label];
    for (size_t i = 0; i < splits.size(); ++i) {
      const double exact = splits[i].fraction * static_cast<double>(class_counts[label]);
      allotted[i][label] = static_cast<int64_t>(exact);
      owed[i] += exact - std::floor(exact);
      left -= allotted[i][label];
    }
    std::iota(most_owed.begin(), most_owed.end(), 0);
    std::ranges::stable_sort(most_owed, std::greater(), [&](size_t i) { return owed[i]; });
    for (int64_t turn = 0; turn < left; ++turn) {
      const size_t i = most_owed[turn % splits.size()];
      ++allotted[i][label];
      owed[i] -= 1;
    }
  }
  return allotted;
}

GroupAllotment assign_groups(const std::vector<Split>& splits, const std::vector<int64_t>& class_counts,
                             std::vector<GroupShare> shares, RandomKey key) {
  std::vector<int64_t> sizes;
  for (const GroupShare& share : shares) {
    sizes.resize(std::max<size_t>(sizes.size(), share.group + 1));
    sizes[share.group] += share.samples;
  }
  // Sizes within a factor of two count as equal, so that the seed has a say and no split gets all the large groups.
  std::ranges::sort(shares, std::greater(), [&](const GroupShare& share) {
    return std::tuple(std::bit_width(static_cast<uint64_t>(sizes[share.group])), key.bits(share.group), share.label);
  });

  GroupAllotment allotment{std::vector<uint32_t>(sizes.size()),
                           {splits.size(), std::vector<int64_t>(class_counts.size())}};
  for (auto first = shares.begin(); first != shares.end();) {
    const auto last =
        std::find_if(first, shares.end(), [&](const GroupShare& share) { return share.group != first->group; });
    const std::span<const GroupShare> group(first, last);
    std::vector<double> fullness(splits.size());  // half-way through taking the group
    for (size_t i = 0; i < splits.size(); ++i) {
      for (const GroupShare& share : group) {
        const auto samples = static_cast<double>(share.samples);
        const double quota = splits[i].fraction * static_cast<double>(class_counts[share.label]);
        fullness[i] += samples * (static_cast<double>(allotment.class_counts[i][share.label]) + samples / 2) / quota;
      }
    }
    const auto chosen = static_cast<uint32_t>(std::ranges::min_element(fullness) - fullness.begin());
    allotment.split_of_group[first->group] = chosen;
    for (const GroupShare& share : group) allotment.class_counts[chosen][share.label] += share.samples;
    first = last;
  }
  return allotment;
}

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
