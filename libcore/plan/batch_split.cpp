#include "plan/batch_split.h"

#include <algorithm>
#include <set>

#include "base/sum_tree.h"

namespace convoy {
namespace {

// A rank takes whole groups, which spares it two exchanges in every batch norm, unless one needs more than this.
constexpr int64_t kLargestGroupBytes = int64_t{4} << 30;

}  // namespace

Range NormGroups::positions(Range groups) const {
  const auto start = [&](int64_t group) { return group < count() ? batch.begin + group * size : batch.end; };
  return {start(groups.begin), start(groups.end)};
}

Range NormGroups::touched_by(Range positions) const {
  if (positions.empty()) return {};
  const auto group_of = [&](int64_t position) { return std::min((position - batch.begin) / size, count() - 1); };
  return {group_of(positions.begin), group_of(positions.end - 1) + 1};
}

Range BatchSplit::leaves_of(Range batch, int rank) const {
  const Leaves all = leaves(batch);
  return Range{0, all.count()}.part(rank, ranks, shares_groups ? 1 : all.per_group());
}

Range BatchSplit::leaves_in(Range batch, int64_t round, int rank) const {
  const Range own = leaves_of(batch, rank);
  const auto start = [&](int64_t number) { return std::min(own.begin + number * leaves_per_round, own.end); };
  return {start(round), start(round + 1)};
}

Range BatchSplit::share_of(Range batch, int64_t round, int rank) const {
  return leaf > 0 ? leaves(batch).positions(leaves_in(batch, round, rank)) : round_of(batch, round).part(rank, ranks);
}

Range BatchSplit::round_of(Range batch, int64_t round) const {
  if (shares_groups) return batch;
  if (norm_group == 0) return batch.part(round, rounds);
  return NormGroups{batch, norm_group}.positions({round * groups_per_round, (round + 1) * groups_per_round});
}

bool BatchSplit::spans_ranks(Range batch, int64_t round) const {
  const NormGroups groups{batch, norm_group};
  for (int rank = 0; rank < ranks; ++rank) {
    const Range share = share_of(batch, round, rank);
    if (!share.empty() && groups.positions(groups.touched_by(share)) != share) return true;
  }
  return false;
}

std::vector<int64_t> BatchSplit::share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const {
  std::set<int64_t> sizes;
  for (const int64_t batch_size : batch_sizes) {
    const Range batch{0, batch_size};
    const int64_t used = norm_group == 0 ? rounds : ceil_div(NormGroups{batch, norm_group}.count(), groups_per_round);
    // Every round between is like the first or the last.
    for (const int64_t round : {int64_t{0}, used - 1}) sizes.insert(share_of(batch, round, rank).size());
  }
  return {sizes.begin(), sizes.end()};
}

int64_t BatchSplit::live_gradients(Range batch, int rank) const {
  int64_t most = 1;
  for (int64_t round = 0; round < rounds; ++round) {
    const Range fresh = leaves_in(batch, round, rank);
    most = std::max(most, fresh.size() + std::ssize(tree_nodes({leaves_of(batch, rank).begin, fresh.begin})));
  }
  return most;
}

BatchSplit split_batch(const Plan& plan, const SplitRequest& request) {
  const int64_t micro_batch = std::min(request.micro_batch.value_or(preferred_micro_batch(plan)), request.batch_size);
  const int64_t share = request.workers * micro_batch;
  if (plan.norms.empty()) return {request.ranks, ceil_div(ceil_div(request.batch_size, request.ranks), share)};

  const NormGroups groups{{0, request.batch_size}, std::clamp<int64_t>(request.batch_size, 2, request.norm_group)};
  const int64_t affordable = std::max<int64_t>(1, kLargestGroupBytes / (4 * plan.arena_values));
  const int64_t per_round = affordable >= groups.size ? request.ranks * std::max<int64_t>(1, share / groups.size)
                                                      : std::max<int64_t>(1, request.ranks * affordable / groups.size);
  return {request.ranks, ceil_div(groups.count(), per_round), groups.size, per_round};
}

BatchSplit split_into_leaves(const Plan& plan, const SplitRequest& request) {
  const Range batch{0, request.batch_size};
  BatchSplit split{.ranks = request.ranks,
                   .norm_group = plan.norms.empty() ? 0 : std::clamp<int64_t>(batch.size(), 2, request.norm_group),
                   .leaf = std::min(request.micro_batch.value_or(preferred_leaf(plan, batch.size())), batch.size())};
  const Leaves leaves = split.leaves(batch);
  const int64_t groups = ceil_div(leaves.count(), leaves.per_group());
  // Whole groups spare the ranks two exchanges in every batch norm, but not at the price of many idle ranks.
  split.shares_groups = leaves.per_group() > 1 && groups < 2 * int64_t{request.ranks} && groups % request.ranks != 0;
  const int64_t most = split.leaves_of(batch, 0).size();
  split.leaves_per_round = split.shares_groups ? most : std::min(most, round_up(request.workers, leaves.per_group()));
  split.rounds = ceil_div(most, split.leaves_per_round);
  return split;
}

}  // namespace convoy
