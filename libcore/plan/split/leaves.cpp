#include "plan/split/leaves.h"

#include <algorithm>
#include <bit>
#include <set>

#include "plan/split/norm_groups.h"
#include "plan/split/work_split.h"

namespace convoy {
namespace {

// Storing and adding a value of a gradient takes about as long as 100 operations in a kernel.
constexpr int64_t kLeafFlopsPerValue = 1000;
constexpr int64_t kSmallestLeaf = 8;
constexpr int64_t kLargestLeaf = 32;
constexpr int64_t kEnoughLeaves = 32;

/// The size of group that the leaves are laid out for.
int64_t usual_group(const Leaves& leaves) {
  const int64_t groups = NormGroups{leaves.batch, leaves.norm_group}.count();
  return groups == 1 ? leaves.norm_group : leaves.batch.size() / groups;
}

/// The distance between the starts of a group's leaves.
int64_t stride_of(const Leaves& leaves) { return ceil_div(usual_group(leaves), leaves.per_group()); }

int64_t leaf_at(const Leaves& leaves, int64_t offset) {
  if (leaves.norm_group == 0 || leaves.batch.empty()) return offset / leaves.size;
  const NormGroups groups{{0, leaves.batch.size()}, leaves.norm_group};
  const Range group = groups.touched_by({offset, offset + 1});
  const int64_t within = (offset - groups.positions(group).begin) / stride_of(leaves);
  return group.begin * leaves.per_group() + std::min(within, leaves.per_group() - 1);
}

}  // namespace

int64_t Leaves::per_group() const { return norm_group == 0 ? 1 : ceil_div(usual_group(*this), size); }

int64_t Leaves::count() const {
  return leaf_at(*this, std::max<int64_t>(0, batch.size() - (norm_group == 0 ? 1 : 2))) + 1;
}

Range Leaves::positions(Range leaves) const {
  const auto start = [&](int64_t leaf) {
    if (leaf >= count()) return batch.end;
    if (norm_group == 0) return batch.begin + leaf * size;
    const int64_t group = leaf / per_group();
    return NormGroups{batch, norm_group}.positions({group, group + 1}).begin + leaf % per_group() * stride_of(*this);
  };
  return {start(leaves.begin), start(leaves.end)};
}

Range Leaves::touched_by(Range positions) const {
  if (positions.empty()) return {};
  const auto leaf_of = [&](int64_t position) { return std::min(leaf_at(*this, position - batch.begin), count() - 1); };
  return {leaf_of(positions.begin), leaf_of(positions.end - 1) + 1};
}

std::vector<int64_t> Leaves::sizes() const {
  std::set<int64_t> sizes;
  for (int64_t leaf = 0; leaf < count(); ++leaf) sizes.insert(positions({leaf, leaf + 1}).size());
  return {sizes.begin(), sizes.end()};
}

int64_t preferred_leaf(const Program& program, int64_t batch_size) {
  const int64_t worthwhile =
      ceil_div(kLeafFlopsPerValue * program.gradient_values, std::max<int64_t>(program.flops(), 1));
  const auto rounded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(worthwhile)));
  const int64_t largest = std::max(kLargestLeaf, batch_size / kEnoughLeaves);
  return std::min(std::clamp(rounded, kSmallestLeaf, largest), largest_micro_batch(program));
}

}  // namespace convoy
