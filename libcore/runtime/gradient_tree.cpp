#include "runtime/gradient_tree.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace convoy {
namespace {

// The sums of a block stay in the L1 cache while its copies are added.
constexpr int64_t kBlockValues = 2048;
// Fewer additions than this take less time than waking the other workers.
constexpr int64_t kLeastSharedAdditions = 1 << 14;
constexpr size_t kMostHeight = 128;

}  // namespace

float* GrowingBuffer::reserve(const Device& device, int64_t wanted) {
  if (wanted > values) {
    buffer = {};
    buffer = device.allocate(4 * (values = wanted));
  }
  return buffer.floats();
}

GradientTree::GradientTree(ExecutionContext& context, int64_t values, int64_t most_nodes, bool is_ordered)
    : context_(context), is_ordered_(is_ordered), threads_(context.threads()) {
  for (int64_t i = 0; i < most_nodes; ++i)
    nodes_.push_back(buffers_.emplace_back(context.device.allocate(4 * values)).floats());
}

void GradientTree::start_step(int64_t terms) { after_.clear(terms); }

void GradientTree::start_accum_step(Range terms) {
  terms_ = terms;
  before_ = after_;
  for (; !terms.empty() && (is_ordered_ || height() == 0); terms.begin = first_node(terms).end)
    after_.push(first_node(terms), height(), [](size_t /*left*/, size_t /*right*/) {});
  ensure(height() <= nodes_.size(), "every node of the gradient has an array");
}

void GradientTree::sum_tile(int worker, const TilePlaces& places, Range some, const KernelCut& cut,
                            const TileSums* partial, FunctionRef<void(Range, const TileSums&, bool)> compute) {
  ThreadState& own = threads_[worker];
  SumTree<size_t>& tree = own.tree;
  partial == nullptr ? static_cast<void>(tree = before_) : tree.clear();
  // Nodes above those that last are kept in the worker's own memory.
  const size_t lasting = partial == nullptr ? std::max(height(), before_.nodes().size()) : 1;
  const auto sums_at = [&](size_t level) -> TileSums {
    if (level < lasting)
      return partial != nullptr ? *partial : TileSums{nodes_[level] + places[0].begin, nodes_[level] + places[1].begin};
    own.tiles.resize(std::max(own.tiles.size(), level - lasting + 1));
    float* room = own.tiles[level - lasting].reserve(context_.device, places[0].size() + places[1].size());
    return {room, room + places[0].size()};
  };
  for (; !some.empty(); some.begin = tree.nodes().back().end) {
    const Range node = first_node(some, cut.most_leaves);
    const size_t level = tree.nodes().size();
    bool is_added = cut.adds_once && tree.would_join(node);
    compute(node, sums_at(is_added ? level - 1 : level), is_added);
    tree.push(node, level, [&](size_t left, size_t right) {
      if (std::exchange(is_added, false)) return;
      const TileSums sums = sums_at(left);
      const TileSums terms = sums_at(right);
      for (const size_t i : {0, 1}) context_.device.add(sums[i], terms[i], places[i].size(), sums[i]);
    });
  }
}

void GradientTree::add_partials(std::span<const Partials> all, std::span<const int64_t> leaf_starts) {
  const TimedPhase summing(context_.clock, ProfilePhase::Summing);
  const int64_t block = context_.device.accelerator() == nullptr ? kBlockValues : kMaxElements;
  int64_t additions = 0;
  block_ends_.clear();
  for (const Partials& one : all) {
    block_ends_.push_back((block_ends_.empty() ? 0 : block_ends_.back()) + ceil_div(one.place.size(), block));
    additions += one.place.size() * (one.nodes.empty() ? terms_.size() * one.per_leaf : std::ssize(one.nodes));
  }
  const Range blocks{0, block_ends_.back()};
  const int64_t tasks = additions < kLeastSharedAdditions ? 1 : blocks.size();
  context_.share_among_threads(tasks, [&](int thread, int64_t task) {
    const Range own = blocks.part(task, tasks);
    for (int64_t index = own.begin; index < own.end; ++index) {
      const auto end = std::ranges::upper_bound(block_ends_, index);
      const Partials& one = all[end - block_ends_.begin()];
      const int64_t first = (index - (end == block_ends_.begin() ? 0 : end[-1])) * block;
      add_block(threads_[thread].tree, one, {first, std::min(first + block, one.place.size())}, leaf_starts);
    }
  });
}

void GradientTree::add_block(SumTree<size_t>& tree, const Partials& partials, Range block,
                             std::span<const int64_t> leaf_starts) {
  const Device& device = context_.device;
  const auto home_of = [&](size_t level) { return nodes_[level] + partials.place.begin + block.begin; };
  tree = before_;
  // Only the top of a deep stack can change.
  const size_t floor = tree.nodes().size() - std::min(tree.nodes().size(), kMostHeight / 2);
  std::array<float*, kMostHeight> sums;
  for (size_t level = floor; level < tree.nodes().size(); ++level) sums[level - floor] = home_of(level);
  const bool is_by_leaf = partials.nodes.empty();
  for (int64_t i = 0; i < (is_by_leaf ? terms_.size() : std::ssize(partials.nodes)); ++i) {
    float* copy = partials.first + i * partials.per_leaf * partials.stride + block.begin;
    const int64_t copies = is_by_leaf ? std::min(partials.per_leaf, leaf_starts[i + 1] - leaf_starts[i]) : 1;
    for (int64_t other = 1; other < copies; ++other)
      device.add(copy, copy + other * partials.stride, block.size(), copy);
    sums[tree.nodes().size() - floor] = copy;
    const Range node = is_by_leaf ? Range{terms_.begin + i, terms_.begin + i + 1} : partials.nodes[i];
    tree.push(node, tree.nodes().size(), [&](size_t left, size_t right) {
      float* sum = left < height() ? home_of(left) : sums[left - floor];
      device.add(sums[left - floor], sums[right - floor], block.size(), sum);
      sums[left - floor] = sum;
    });
  }
  for (size_t level = floor; level < height(); ++level)
    device.add(sums[level - floor], nullptr, block.size(), home_of(level));
}

}  // namespace convoy
