#include "plan/split/leaves.h"

#include <algorithm>
#include <bit>
#include <set>

namespace convoy {
namespace {

// A convolution sums over all the pixels of a leaf, but a dense layer only over its samples. A network whose dense
// layers do a twentieth of the work gets leaves of a size in between.
constexpr int64_t kConvolutionLeaf = 4;
constexpr int64_t kDenseLeaf = 16;
constexpr int64_t kSmallestDenseLeaf = 4;
// On sequences it sums over a leaf's tokens, of which there are then between half this many and this many.
constexpr int64_t kLeafTokens = 128;
constexpr int64_t kLeastLeaves = 4;
// A leaf is in memory all at once.
constexpr int64_t kMostLeafValues = int64_t{1} << 29;

}  // namespace

int64_t Leaves::per_group() const {
  const int64_t smallest = batch.size() / groups().count();
  const int64_t largest = ceil_div(batch.size(), groups().count());
  if (largest % (2 * size) == 0 && smallest >= largest / size) return largest / size;
  return std::min(smallest, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ceil_div(largest, size)))));
}

Range Leaves::positions(Range leaves) const {
  const int64_t each = per_group();
  const NormGroups all = groups();
  const auto start = [&](int64_t leaf) {
    if (leaf >= all.count() * each) return batch.end;
    return all.positions({leaf / each, leaf / each + 1}).part(leaf % each, each).begin;
  };
  return {start(leaves.begin), start(leaves.end)};
}

void Leaves::list_starts(Range leaves, std::vector<int64_t>& starts) const {
  const int64_t each = per_group();
  const NormGroups all = groups();
  starts.assign(1, 0);
  for (int64_t leaf = leaves.begin; leaf < leaves.end; ++leaf)
    starts.push_back(starts.back() + all.positions({leaf / each, leaf / each + 1}).part(leaf % each, each).size());
}

std::vector<int64_t> Leaves::sizes() const {
  if (batch.empty()) return {};
  // Sizes differ by at most one among the groups, and among a group's leaves.
  std::set<int64_t> sizes;
  for (const int64_t leaf : {int64_t{0}, per_group() - 1, count() - per_group(), count() - 1})
    sizes.insert(positions({leaf, leaf + 1}).size());
  return {sizes.begin(), sizes.end()};
}

int64_t preferred_leaf(const Program& program, int64_t batch_size, int64_t least_leaves) {
  int64_t dense_flops = 0;
  int64_t moved = 1;
  for (const Call& call : program.calls) {
    dense_flops += std::holds_alternative<Dense>(call.op) ? call.flops() : 0;
    moved += program.moved_values(call);
  }
  const auto at_most = [](int64_t samples) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(1, samples))));
  };
  const int64_t shared_out = at_most(batch_size / kLeastLeaves);
  int64_t worthwhile = std::min(shared_out, kConvolutionLeaf);
  if (20 * dense_flops >= program.flops()) worthwhile = std::max(worthwhile, std::min(shared_out, kDenseLeaf) / 2);
  if (2 * dense_flops >= program.flops()) worthwhile = std::clamp(shared_out, kSmallestDenseLeaf, kDenseLeaf);
  if (const int64_t tokens = program.typical_tokens(); tokens > 0)
    worthwhile = std::min({shared_out, kDenseLeaf, at_most(kLeafTokens / tokens)});
  return std::min({worthwhile, at_most(kMostLeafValues / moved), at_most(batch_size / least_leaves)});
}

}  // namespace convoy
