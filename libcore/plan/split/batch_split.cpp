#include "plan/split/batch_split.h"

#include <algorithm>
#include <set>

#include "base/parallel/sum_tree.h"

namespace convoy {
namespace {

// A rank takes whole groups, which spares it two exchanges in every batch norm, unless one needs more than this.
constexpr int64_t kLargestGroupBytes = int64_t{4} << 30;

}  // namespace

Range BatchSplit::leaves_of(Range batch, int rank) const {
  const Leaves all = leaves(batch);
  return Range{0, all.count()}.part(rank, ranks, shares_groups ? 1 : all.per_group());
}

Range BatchSplit::leaves_in(Range batch, int64_t accum_step, int rank) const {
  const Range own = leaves_of(batch, rank);
  const int64_t at_once = shares_groups ? leaves_at_once : groups_at_once * leaves(batch).per_group();
  const auto start = [&](int64_t number) { return std::min(own.begin + number * at_once, own.end); };
  return {start(accum_step), start(accum_step + 1)};
}

Range BatchSplit::share_of(Range batch, int64_t accum_step, int rank) const {
  return leaf > 0 ? leaves(batch).positions(leaves_in(batch, accum_step, rank))
                  : positions_of(batch, accum_step).part(rank, ranks);
}

Range BatchSplit::positions_of(Range batch, int64_t accum_step) const {
  if (shares_groups) return batch;
  if (norm_group == 0) return batch.part(accum_step, accum_steps);
  return NormGroups{batch, norm_group}.positions({accum_step * groups_at_once, (accum_step + 1) * groups_at_once});
}

bool BatchSplit::spans_ranks(Range batch, int64_t accum_step) const {
  const NormGroups groups{batch, norm_group};
  for (int rank = 0; rank < ranks; ++rank) {
    const Range share = share_of(batch, accum_step, rank);
    if (!share.empty() && groups.positions(groups.touched_by(share)) != share) return true;
  }
  return false;
}

std::vector<int64_t> BatchSplit::share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const {
  std::set<int64_t> sizes;
  for (const int64_t batch_size : batch_sizes) {
    for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step)
      sizes.insert(share_of({0, batch_size}, accum_step, rank).size());
  }
  return {sizes.begin(), sizes.end()};
}

int64_t BatchSplit::live_gradients(Range batch, int rank) const {
  int64_t most = 1;
  for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step) {
    const Range fresh = leaves_in(batch, accum_step, rank);
    most = std::max(most, fresh.size() + std::ssize(tree_nodes({leaves_of(batch, rank).begin, fresh.begin})));
  }
  return most;
}

BatchSplit split_batch(const Program& program, const SplitRequest& request) {
  const int64_t micro_batch =
      std::min(request.micro_batch.value_or(preferred_micro_batch(program)), request.batch_size);
  const int64_t share = request.workers * micro_batch;
  if (program.norms.empty()) return {request.ranks, ceil_div(ceil_div(request.batch_size, request.ranks), share)};

  const NormGroups groups{{0, request.batch_size}, std::clamp<int64_t>(request.batch_size, 2, request.norm_group)};
  const int64_t affordable = std::max<int64_t>(1, kLargestGroupBytes / (4 * program.arena_values));
  const int64_t at_once = affordable >= groups.size ? request.ranks * std::max<int64_t>(1, share / groups.size)
                                                    : std::max<int64_t>(1, request.ranks * affordable / groups.size);
  return {request.ranks, ceil_div(groups.count(), at_once), groups.size, at_once};
}

BatchSplit split_into_leaves(const Program& program, const SplitRequest& request) {
  const Range batch{0, request.batch_size};
  BatchSplit split{.ranks = request.ranks,
                   .norm_group = program.norms.empty() ? 0 : std::clamp<int64_t>(batch.size(), 2, request.norm_group),
                   .leaf = std::min(request.micro_batch.value_or(preferred_leaf(program, batch.size())), batch.size())};
  const Leaves leaves = split.leaves(batch);
  const int64_t groups = ceil_div(leaves.count(), leaves.per_group());
  // Whole groups spare the ranks two exchanges in every batch norm, but not at the price of many idle ranks.
  split.shares_groups = leaves.per_group() > 1 && groups < 2 * int64_t{request.ranks} && groups % request.ranks != 0;
  // An epoch's short last batch may have larger groups, so an accumulation step has room for the largest.
  const int64_t per_group = leaves.most_per_group();
  if (split.shares_groups) {
    split.leaves_at_once = ceil_div(groups * per_group, request.ranks);
    return split;
  }
  const int64_t own_groups = ceil_div(groups, request.ranks);
  split.groups_at_once = std::min(own_groups, ceil_div(request.workers, per_group));
  split.leaves_at_once = split.groups_at_once * per_group;
  split.accum_steps = ceil_div(own_groups, split.groups_at_once);
  return split;
}

}  // namespace convoy
