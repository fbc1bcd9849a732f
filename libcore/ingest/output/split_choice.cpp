#include "ingest/output/split_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/output/variety.h"

namespace convoy {
namespace {

/// `joined_group` is as in JoinedGroups, or empty.
SplitChoice choose_by_group(const Intake& intake, const std::vector<Split>& splits, const ShardOptions& options,
                            const std::vector<uint32_t>& joined_group) {
  std::vector<GroupShare> shares = intake.group_shares();
  if (!joined_group.empty()) {
    std::map<std::pair<uint32_t, int32_t>, int64_t> joined;
    for (const GroupShare& share : shares) joined[{joined_group[share.group], share.label}] += share.samples;
    shares.clear();
    for (const auto& [key, samples] : joined) shares.push_back({key.first, key.second, samples});
  }
  GroupAllotment groups =
      assign_groups(splits, intake.class_counts(), std::move(shares), RandomKey(options.seed).with("groups"));
  SplitChoice choice{.class_counts = std::move(groups.class_counts)};
  for (const uint32_t group : joined_group) choice.split_of_group.push_back(groups.split_of_group[group]);
  if (joined_group.empty()) choice.split_of_group = std::move(groups.split_of_group);
  return choice;
}

/// The samples without copies fill what is left of the quotas. If copies overfill one split, the others get fewer.
std::vector<std::vector<int64_t>> filled_up(std::vector<std::vector<int64_t>> counts,
                                            const std::vector<std::vector<int64_t>>& quotas) {
  for (size_t label = 0; label < quotas[0].size(); ++label) {
    int64_t singles = 0;
    int64_t room = 0;
    for (size_t i = 0; i < quotas.size(); ++i) {
      singles += quotas[i][label] - counts[i][label];
      room += std::max<int64_t>(0, quotas[i][label] - counts[i][label]);
    }
    for (size_t i = 0; i < quotas.size(); ++i) {
      const int64_t own_room = quotas[i][label] - counts[i][label];
      if (own_room <= 0) continue;
      const double share = static_cast<double>(own_room) / static_cast<double>(room);
      const int64_t more = singles == room ? own_room : static_cast<int64_t>(share * static_cast<double>(singles));
      counts[i][label] += more;
      singles -= more;
      room -= own_room;
    }
  }
  return counts;
}

bool has_empty_split(const SplitChoice& choice) {
  return std::ranges::any_of(choice.class_counts, [](const std::vector<int64_t>& counts) {
    return std::reduce(counts.begin(), counts.end()) == 0;
  });
}

}  // namespace

SplitChoice choose_splits(const Intake& intake, const std::vector<Split>& splits, const ShardOptions& options) {
  const bool has_groups = !options.group.empty();
  SplitChoice plain = has_groups ? choose_by_group(intake, splits, options, {})
                                 : SplitChoice{.class_counts = stratified_counts(splits, intake.class_counts())};
  if (splits.size() < 2 || has_empty_split(plain)) return plain;
  const std::string samples = count_text(intake.samples().samples(), "sample");
  if (const std::optional<int64_t> combinations = few_combinations(intake.samples(), intake.schema())) {
    note(fmt::format("the inputs of the {} can take only {}, so repeats are natural and may be in several splits",
                     samples, count_text(*combinations, "value")));
    return plain;
  }

  SplitChoice choice;
  std::string finding;
  if (has_groups) {
    const JoinedGroups joined = intake.copies().join_groups(plain.split_of_group.size());
    if (joined.repeats == 0) return plain;
    choice = choose_by_group(intake, splits, options, joined.joined_group);
    finding = fmt::format("the {} include {} of the inputs of other groups, which joins the {} into {}", samples,
                          count_text(joined.repeats, "repeat"), count_text(std::ssize(joined.joined_group), "group"),
                          count_text(int64_t{1} + std::ranges::max(joined.joined_group)));
  } else {
    CopyAllotment copies = intake.copies().allot(
        plain.class_counts, intake.sorted_labels(),
        options.no_shuffle ? std::nullopt : std::optional(RandomKey(options.seed).with("copies")));
    if (copies.repeats == 0) return plain;
    finding = fmt::format("the {} include {} of earlier inputs", samples, count_text(copies.repeats, "repeat"));
    choice.class_counts = filled_up(copies.class_counts, plain.class_counts);
    choice.copies = std::move(copies);
  }
  if (has_empty_split(choice)) {
    warn(finding + "; too few differ to fill every split, so copies are in several, and scores will be too good");
    return plain;
  }
  note(finding + "; copies stay in one split");
  choice.follows_copies = true;
  return choice;
}

}  // namespace convoy
