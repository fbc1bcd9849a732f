#include "plan/split/batch_split.h"

#include <algorithm>
#include <set>

#include "base/parallel/sum_tree.h"

namespace convoy {
namespace {

// What a rank may hold beyond its wish, to keep batch-norm groups whole or the ranks' shares even.
constexpr int64_t kAffordableBytes = int64_t{4} << 30;
// With this many groups for each rank, an extra one unbalances the ranks less than sharing groups would delay them.
constexpr int64_t kEnoughGroups = 8;

int64_t leaves_per_unit(const Leaves& leaves) {
  return leaves.norm_group > 0 ? std::max<int64_t>(1, leaves.per_group()) : 1;
}

}  // namespace

Range BatchSplit::leaves_in(Range batch, int64_t accum_step, Range some_ranks) const {
  const Leaves all = leaves(batch);
  const int64_t at_once = units_at_once * leaves_per_unit(all);
  const auto in_step = [&](Range run) {
    return Range{run.begin + accum_step * at_once, run.begin + (accum_step + 1) * at_once}.within(run);
  };
  if (!share_steps) return in_step(Range{0, all.count()}.part(some_ranks.begin, ranks, leaves_per_unit(all)));
  const Range live = in_step({0, all.count()});
  return {live.part(some_ranks.begin, ranks).begin, live.part(some_ranks.end - 1, ranks).end};
}

std::vector<Range> BatchSplit::runs_of(Range batch, Range some_ranks) const {
  std::vector<Range> runs;
  const Leaves all = leaves(batch);
  const auto part = [&](int64_t rank) { return Range{0, all.count()}.part(rank, ranks, leaves_per_unit(all)); };
  if (!share_steps) return {{part(some_ranks.begin).begin, part(some_ranks.end - 1).end}};
  for (int64_t accum_step = 0; accum_step < accum_steps; ++accum_step)
    runs.push_back(leaves_in(batch, accum_step, some_ranks));
  return runs;
}

std::vector<Range> BatchSplit::leaf_nodes(Range batch, Range some_ranks) const {
  const int64_t count = leaves(batch).count();
  std::vector<Range> nodes;
  for (const Range run : runs_of(batch, some_ranks)) {
    for (const Range node : tree_nodes(run, count)) append_node(nodes, node, count);
  }
  return nodes;
}

std::vector<Range> BatchSplit::group_nodes(Range batch, Range some_ranks) const {
  const int64_t each = leaves(batch).per_group();
  const int64_t count = leaves(batch).groups().count();
  std::vector<Range> nodes;
  for (const Range run : runs_of(batch, some_ranks)) {
    for (const Range node : tree_nodes({ceil_div(run.begin, each), ceil_div(run.end, each)}, count))
      append_node(nodes, node, count);
  }
  return nodes;
}

Range BatchSplit::ranks_of_group(Range batch, int64_t accum_step, int64_t group, int rank) const {
  const int64_t each = leaves(batch).per_group();
  const auto is_member = [&](int64_t other) {
    const Range own = leaves_in(batch, accum_step, static_cast<int>(other));
    return !own.empty() && own.overlaps({group * each, (group + 1) * each});
  };
  Range members{rank, rank + 1};
  while (members.begin > 0 && is_member(members.begin - 1)) --members.begin;
  while (members.end < ranks && is_member(members.end)) ++members.end;
  return members;
}

bool BatchSplit::spans_ranks(Range batch, int64_t accum_step) const {
  const int64_t each = leaves_per_unit(leaves(batch));
  for (int rank = 0; rank < ranks && share_steps; ++rank) {
    if (leaves_in(batch, accum_step, rank).end % each != 0) return true;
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

BatchSplit split_batch(const Program& program, const SplitRequest& request) {
  const int64_t batch_size = request.batch_sizes.at(0);
  const bool has_norms = !program.norms.empty();
  BatchSplit split{request.ranks, request.leaf, has_norms ? std::clamp<int64_t>(batch_size, 2, request.norm_group) : 0};
  const auto units_of = [&](int64_t size) {
    const Leaves leaves = split.leaves({0, size});
    return leaves.count() / leaves_per_unit(leaves);
  };
  int64_t units = 1;
  for (const int64_t size : request.batch_sizes) units = std::max(units, units_of(size));
  const int64_t unit_samples = ceil_div(batch_size, units_of(batch_size));
  const int64_t own_units = ceil_div(units, request.ranks);
  const int64_t wished = std::max<int64_t>(1, request.samples_at_once / unit_samples);
  const int64_t affordable = std::max<int64_t>(1, kAffordableBytes / (4 * program.arena_values));
  // A rank that shares its accumulation steps keeps a gradient for each, which may cost more than a whole group.
  const int64_t shared_units = std::max<int64_t>(1, request.ranks * affordable / unit_samples);
  const int64_t kept_values = request.is_ordered ? (ceil_div(units, shared_units) - 1) * program.gradient_values : 0;
  const int64_t spared_samples = unit_samples - ceil_div(shared_units * unit_samples, request.ranks);
  const int64_t share = ceil_div(batch_size, request.ranks);
  const bool may_hold_share =
      own_units <= std::max<int64_t>(2, wished) || (!request.is_limit && 2 * share <= affordable);

  if (has_norms && affordable < unit_samples && kept_values < spared_samples * program.arena_values) {
    split.share_steps = true;
    split.units_at_once = shared_units;
  } else if (!request.is_ordered) {
    split.share_steps = true;
    split.units_at_once = has_norms ? request.ranks * wished : ceil_div(units, ceil_div(own_units, wished));
  } else if (has_norms && units_of(batch_size) % request.ranks != 0 && own_units <= kEnoughGroups && may_hold_share) {
    split.share_steps = true;
    split.units_at_once = units;
  } else {
    // Accumulation steps of a power of two leave the fewest partial sums.
    split.units_at_once = wished >= own_units ? own_units : first_node({0, wished}).size();
  }
  split.units_at_once = std::min(split.units_at_once, units);
  split.accum_steps = ceil_div(split.share_steps ? units : own_units, split.units_at_once);
  return split;
}

WorkSplit hold_shares(WorkSplit workers, const BatchSplit& split, const std::vector<int64_t>& batch_sizes, int rank,
                      Lanes lanes, std::optional<int64_t> micro_batch) {
  const std::vector<int64_t> shares = split.share_sizes(batch_sizes, rank);
  std::set<int64_t> sizes;
  for (const int64_t batch_size : batch_sizes) {
    const std::vector<int64_t> own = lanes == Lanes::WholeShare ? shares : split.leaves({0, batch_size}).sizes();
    sizes.insert(own.begin(), own.end());
    for (int64_t accum_step = 0; accum_step < split.accum_steps && lanes == Lanes::ByLeaf; ++accum_step)
      workers.lanes = std::max(workers.lanes, split.leaves_in({0, batch_size}, accum_step, rank).size());
  }
  sizes.erase(0);
  if (!sizes.empty()) workers.leaf_sizes.assign(sizes.begin(), sizes.end());
  workers.lane_samples = lanes == Lanes::Shared ? std::max<int64_t>(1, shares.back()) : workers.leaf_sizes.back();
  const int64_t even = ceil_div(workers.lane_samples, workers.workers);
  workers.micro_batch = lanes == Lanes::Shared ? std::min(even, micro_batch.value_or(even)) : workers.lane_samples;
  return workers;
}

}  // namespace convoy
