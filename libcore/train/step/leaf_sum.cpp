#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/parallel/sum_tree.h"
#include "train/step/gradient_sum.h"

namespace convoy {
namespace {

// Workers share out whole blocks, so that the sum of squares does not depend on their number.
constexpr int64_t kBlockValues = 4096;

/// What follows a leaf's gradient, to be summed with it.
enum Tail : uint8_t { kTailLoss, kTailWeight, kTailMeasured };

class LeafSum final : public GradientSum {
 public:
  LeafSum(const Parts& parts, int rank, int64_t gradients)
      : parts_(parts),
        rank_(rank),
        tail_(kTailMeasured + parts.norms.measured().size()),
        size_(parts.program.gradient_values),
        block_(is_on_host() ? kBlockValues : size_ + std::ssize(tail_)),
        terms_(parts.batch_split.ranks),
        squares_(ceil_div(size_, block_)) {
    for (int64_t i = 0; i < gradients; ++i)
      gradients_.push_back(parts.context.device.allocate(4 * (size_ + std::ssize(tail_))));
  }

  std::span<const MicroBatch> start_accum_step(Range batch, int64_t accum_step, Range positions) override {
    if (accum_step == 0) start_step(batch);
    live_leaves_ = parts_.batch_split.leaves_in(batch, accum_step, rank_);
    micro_batches_.clear();
    for (int64_t leaf = live_leaves_.begin; leaf < live_leaves_.end; ++leaf) {
      ensure(!spare_.empty(), "every leaf has a gradient");
      micro_batches_.push_back({leaves_.positions({leaf, leaf + 1}), spare_.back()});
      spare_.pop_back();
    }
    // Without samples the sum goes on, of whatever is there, since the other ranks wait for it.
    return std::span(micro_batches_).first(positions.empty() ? 0 : micro_batches_.size());
  }

  void finish_bucket(Range /*bucket*/) override {}

  void finish_accum_step(const Batch& share, std::span<const float> losses, StepResult& /*result*/) override {
    int64_t leaf = live_leaves_.begin;
    for (const MicroBatch& micro_batch : micro_batches_) {
      if (!share.positions.empty()) write_tail(micro_batch, share, losses);
      tree_.push({leaf, leaf + 1}, micro_batch.gradient, [&](float* left, float* right) { note_sum(left, right); });
      ++leaf;
    }
    if (!is_alone() || live_leaves_.end < leaves_.count()) make_sums();
  }

  StepGradient finish_step(Range /*last_bucket*/, StepResult& result) override {
    std::array<double, 3> flags{result.failure ? 1.0 : 0, result.requests.save ? 1.0 : 0,
                                result.requests.stop ? 1.0 : 0};
    float* total = nullptr;
    if (is_alone()) {
      total = tree_.finish([&](float* left, float* right) { note_sum(left, right); });
    } else {
      total = tree_.handles().empty() ? spare_.back() : tree_.handles().front();
      const TimedPhase waiting(parts_.context.clock, ProfilePhase::AwaitingRanks);
      exchange({total, total + size_ + std::ssize(tail_)});
      parts_.reducer.sum_statistics(flags);
    }
    make_sums(total);
    result.sums.gradient_squares = std::accumulate(squares_.begin(), squares_.end(), 0.0);
    result.sums.some_rank_failed = flags[0] > 0;
    result.requests = {flags[1] > 0, flags[2] > 0};
    parts_.context.device.download(total + size_, tail_);
    result.sums.loss = tail_[kTailLoss];
    result.sums.weight = tail_[kTailWeight];
    std::copy(tail_.begin() + kTailMeasured, tail_.end(), parts_.norms.measured().begin());
    return {total};
  }

 private:
  bool is_alone() const { return terms_.size() == 1; }

  bool is_on_host() const { return parts_.context.device.accelerator() == nullptr; }

  void exchange(std::span<float> total) {
    if (is_on_host()) return parts_.reducer.exchange_in_order(terms_, tree_.handles(), total);
    staged_.resize(std::max(staged_.size(), total.size() * std::max<size_t>(1, tree_.handles().size())));
    std::vector<float*> nodes;
    for (const float* node : tree_.handles()) {
      nodes.push_back(&staged_[nodes.size() * total.size()]);
      parts_.context.device.download(node, {nodes.back(), total.size()});
    }
    const std::span<float> sum = std::span(staged_).first(total.size());
    parts_.reducer.exchange_in_order(terms_, nodes, sum);
    parts_.context.device.upload(sum, total.data());
  }

  void start_step(Range batch) {
    leaves_ = parts_.batch_split.leaves(batch);
    for (size_t rank = 0; rank < terms_.size(); ++rank)
      terms_[rank] = parts_.batch_split.leaves_of(batch, static_cast<int>(rank));
    tree_.clear();
    spare_.clear();
    for (const DeviceBuffer& gradient : gradients_) spare_.push_back(gradient.floats());
  }

  void write_tail(const MicroBatch& leaf, const Batch& share, std::span<const float> losses) {
    double loss = 0;
    double weight = 0;
    for (int64_t i = leaf.positions.begin - share.positions.begin; i < leaf.positions.end - share.positions.begin;
         ++i) {
      loss += losses[i];
      if (!parts_.loss.class_weights.empty()) weight += parts_.loss.weight_of(&share.targets[i]);
    }
    std::ranges::fill(tail_, 0);
    tail_[kTailLoss] = static_cast<float>(loss);
    tail_[kTailWeight] = static_cast<float>(weight);
    std::ranges::transform(parts_.norms.measured_by_group_at(leaf.positions.begin), tail_.begin() + kTailMeasured,
                           [](double value) { return static_cast<float>(value); });
    parts_.context.device.upload(tail_, leaf.gradient + size_);
  }

  void note_sum(float* left, float* right) {
    sums_.emplace_back(left, right);
    spare_.push_back(right);
  }

  /// Makes the sums that were noted, all of them in one block before the next, and takes the squares of `total`.
  void make_sums(float* total = nullptr) {
    if (sums_.empty() && total == nullptr) return;
    const Device& device = parts_.context.device;
    const ThreadPool& thread_pool = parts_.context.thread_pool;
    parts_.context.run([&](int worker) {
      const Range own = Range{0, size_ + std::ssize(tail_)}.part(worker, thread_pool.size(), block_);
      for (int64_t first = own.begin; first < own.end; first += block_) {
        const Range block{first, std::min(first + block_, own.end)};
        for (const auto& [left, right] : sums_) device.reduce(left, {&right, 1}, block);
        if (total != nullptr && first < size_)
          squares_[first / block_] = device.reduce(total, {}, {first, std::min(block.end, size_)});
      }
    });
    sums_.clear();
  }

  Parts parts_;
  int rank_;
  std::vector<float> tail_;
  int64_t size_;
  int64_t block_;
  std::vector<DeviceBuffer> gradients_;
  std::vector<float*> spare_;  // those that hold nothing of this step
  Leaves leaves_;
  std::vector<Range> terms_;  // by rank
  Range live_leaves_;
  std::vector<MicroBatch> micro_batches_;
  SumTree<float*> tree_;
  std::vector<std::pair<float*, const float*>> sums_;
  std::vector<float> staged_;    // an accelerator's nodes, in the host's memory
  std::vector<double> squares_;  // by block
};

}  // namespace

std::unique_ptr<GradientSum> make_leaf_sum(const GradientSum::Parts& parts, int rank, int64_t gradients) {
  return std::make_unique<LeafSum>(parts, rank, gradients);
}

}  // namespace convoy
