#include "runtime/sync_batch_norm.h"

#include <algorithm>

#include "base/vector_clones.h"
#include "comm/allreduce/reduce_buffer.h"

namespace convoy {
namespace {

constexpr int64_t kNormBlock = 64;  // channels
constexpr int64_t kLeastSharedStatistics = 1 << 12;
constexpr size_t kMostNormNodes = 64;

/// A block's sums of the first and of the second statistic.
using BlockSums = std::array<std::array<double, kNormBlock>, 2>;

/// Each sample has `channels` first statistics, and then as many second ones.
CONVOY_VECTOR_CLONES void sum_statistics(const float* values, int64_t samples, int64_t channels, int64_t count,
                                         bool is_gradient, BlockSums& sums) {
  sums = {};
  for (; samples > 0; --samples, values += 2 * channels) {
    for (int64_t i = 0; i < count; ++i) {
      const double first = values[i];
      sums[0][i] += first;
      // Variances are about different means, so it is the mean squares that add up.
      sums[1][i] += values[channels + i] + (is_gradient ? 0 : first * first);
    }
  }
}

}  // namespace

SyncBatchNorm::SyncBatchNorm(ExecutionContext& context, const Program& program, const BatchSplit& split, int rank,
                             SumOverRanks sum)
    : context_(context), program_(program), split_(split), rank_(rank), sum_(std::move(sum)) {
  for (const NormLayer& norm : program.norms) measured_at_.push_back(measured_at_.back() + 2 * norm.channels);
}

void SyncBatchNorm::start_accum_step(Range batch, int64_t accum_step) {
  if (program_.norms.empty()) return;
  leaves_ = split_.leaves(batch);
  per_group_ = leaves_.per_group();
  accum_step_ = accum_step;
  if (accum_step == 0) {
    measured_.clear();
    measured_tree_.clear(leaves_.groups().count());
  }
  const Range own = split_.leaves_in(batch, accum_step, rank_);
  const Range touched = leaves_.groups_of(own);
  const int64_t first_position = leaves_.positions(own).begin;
  groups_.resize(touched.size());
  for (int64_t index = touched.begin; index < touched.end; ++index) {
    Group& group = groups_[index - touched.begin];
    const int64_t first = index * per_group_;
    const Range leaves = own.within({first, first + per_group_});
    group.index = index;
    group.samples = leaves_.groups().positions({index, index + 1}).size();
    group.leaves = {leaves.begin - first, leaves.end - first};
    group.ranks =
        leaves.size() == per_group_ ? Range{rank_, rank_ + 1} : split_.ranks_of_group(batch, accum_step, index, rank_);
    leaves_.list_starts(leaves, group.starts);
    for (const int64_t before = leaves_.positions(leaves).begin - first_position; int64_t & start : group.starts)
      start += before;
    group.measured.resize(leaves.begin == first ? measured_values() : 0);
  }
}

void SyncBatchNorm::for_each_block(const BatchNormSync& norm_sync, FunctionRef<void(Group&, Range)> visit) {
  const int64_t channels = program_.norms[norm_sync.norm].channels;
  const int64_t blocks = ceil_div(channels, kNormBlock);
  const Range all{0, blocks * std::ssize(groups_)};
  const int64_t tasks = channels * groups_.back().starts.back() < kLeastSharedStatistics ? 1 : all.size();
  context_.share_among_threads(tasks, [&](int /*thread*/, int64_t task) {
    const Range own = all.part(task, tasks);
    for (int64_t i = own.begin; i < own.end; ++i)
      visit(groups_[i / blocks], Range{0, channels}.part(i % blocks, blocks, kNormBlock));
  });
}

void SyncBatchNorm::sync(const BatchNormSync& norm_sync, std::span<float> statistics) {
  if (groups_.empty()) return;
  const int64_t channels = program_.norms[norm_sync.norm].channels;
  bool spans_ranks = false;
  for (Group& group : groups_) {
    if (group.ranks.size() == 1) continue;
    spans_ranks = true;
    group.nodes.resize(tree_nodes(group.leaves, per_group_).size() * 2 * channels);
  }
  for_each_block(norm_sync, [&](Group& group, Range block) { sum_block(norm_sync, group, block, statistics.data()); });
  if (!spans_ranks) return;
  // A rank may share a group with each neighbour. Taking the even groups first keeps the waits from forming a chain.
  for (const int64_t parity : {0, 1}) {
    for (Group& group : groups_) {
      if (group.ranks.size() == 1 || group.index % 2 != parity) continue;
      const int64_t first = group.index * per_group_;
      const auto nodes_of = [&](Range ranks) {
        const Range held = split_.leaves_in(leaves_.batch, accum_step_, ranks).within({first, first + per_group_});
        return tree_nodes({held.begin - first, held.end - first}, per_group_);
      };
      sum_(group.ranks, {per_group_, nodes_of}, 2 * channels, group.nodes);
    }
  }
  for_each_block(norm_sync, [&](Group& group, Range block) {
    if (group.ranks.size() == 1) return;
    spread(norm_sync, group, block, {&group.nodes[block.begin], &group.nodes[channels + block.begin]},
           statistics.data());
  });
}

/// Sums the rank's leaves of a group, and finishes the block if that is the whole group.
void SyncBatchNorm::sum_block(const BatchNormSync& norm_sync, Group& group, Range channels, float* statistics) const {
  const int64_t all = program_.norms[norm_sync.norm].channels;
  std::array<BlockSums, kMostNormNodes> sums;
  std::array<Range, kMostNormNodes> nodes;
  size_t height = 0;
  for (int64_t i = 0; i < group.leaves.size(); ++i) {
    sum_statistics(statistics + group.starts[i] * 2 * all + channels.begin, group.starts[i + 1] - group.starts[i], all,
                   channels.size(), norm_sync.is_gradient, sums[height]);
    Range node{group.leaves.begin + i, group.leaves.begin + i + 1};
    for (; height > 0 && are_halves(nodes[height - 1], node, per_group_); node.begin = nodes[--height].begin) {
      for (const size_t half : {0, 1})
        add_values(sums[height - 1][half].data(), sums[height][half].data(), channels.size());
    }
    nodes[height++] = node;
  }
  if (group.ranks.size() == 1)
    return spread(norm_sync, group, channels, {sums[0][0].data(), sums[0][1].data()}, statistics);
  for (size_t i = 0; i < 2 * height; ++i)
    std::copy_n(sums[i / 2][i % 2].data(), channels.size(), &group.nodes[i * all + channels.begin]);
}

/// Gives a group's statistics to each of its samples on this rank.
void SyncBatchNorm::spread(const BatchNormSync& norm_sync, Group& group, Range channels,
                           std::array<const double*, 2> sums, float* statistics) const {
  const NormLayer& norm = program_.norms[norm_sync.norm];
  const double share = 1 / static_cast<double>(group.samples);
  const auto count = static_cast<double>(group.samples * norm.pixels);
  const double unbiased = count / std::max(count - 1, 1.0);
  const bool measures = !norm_sync.is_gradient && !group.measured.empty();
  std::array<std::array<float, kNormBlock>, 2> results;
  for (int64_t i = 0; i < channels.size(); ++i) {
    const double mean = sums[0][i] * share;
    const double second = norm_sync.is_gradient ? sums[1][i] * share : std::max(sums[1][i] * share - mean * mean, 0.0);
    results[0][i] = static_cast<float>(mean);
    results[1][i] = static_cast<float>(second);
    if (!measures) continue;
    float* measured = &group.measured[measured_at_[norm_sync.norm] + channels.begin + i];
    measured[0] = results[0][i];
    measured[norm.channels] = static_cast<float>(unbiased * second);
  }
  for (int64_t row = 2 * group.starts.front(); row < 2 * group.starts.back(); ++row)
    std::copy_n(results[row % 2].data(), channels.size(), statistics + row * norm.channels + channels.begin);
}

void SyncBatchNorm::finish_accum_step() {
  for (const Group& group : groups_) {
    if (group.measured.empty()) continue;
    const size_t end = measured_.size();
    measured_.insert(measured_.end(), group.measured.begin(), group.measured.end());
    measured_tree_.push({group.index, group.index + 1}, end, [&](size_t left, size_t right) {
      add_values(&measured_[left], &measured_[right], measured_values());
      measured_.resize(right);
    });
  }
}

void SyncBatchNorm::update_running(bool replace) {
  const Device& device = context_.device;
  const auto groups = static_cast<double>(leaves_.groups().count());
  const int64_t norms = std::ssize(program_.norms);
  const int64_t tasks = std::min<int64_t>(norms, ceil_div(measured_values(), kLeastSharedStatistics));
  context_.share(tasks, [&](int /*worker*/, int64_t task) {
    std::array<float, kNormBlock> room;
    for (int64_t index = task; index < norms; index += tasks) {
      const NormLayer& norm = program_.norms[index];
      if (leaves_.batch.size() * norm.pixels == 1) continue;  // one value says nothing of a variance
      const double momentum = replace ? 1 : norm.momentum;
      const float* measured = &measured_[measured_at_[index]];
      for (const int64_t first : {norm.running_mean, norm.running_variance}) {
        for (int64_t channel = 0; channel < norm.channels; channel += kNormBlock) {
          const std::span<float> running = std::span(room).first(std::min(kNormBlock, norm.channels - channel));
          device.download(context_.weights.floats() + first + channel, running);
          for (float& value : running)
            value = static_cast<float>((1 - momentum) * value + momentum / groups * *measured++);
          device.upload(running, context_.weights.floats() + first + channel);
        }
      }
    }
  });
}

}  // namespace convoy
