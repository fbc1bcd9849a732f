#include <algorithm>

#include "comm/collectives.h"
#include "comm/progress_thread.h"
#include "train/step/compression/compressor.h"
#include "train/step/gradient_reducer.h"

namespace convoy {
namespace {

/// All of a step's exchanges except the gradient's.
class RanksReducer : public GradientReducer {
 public:
  void finish_exchange() override { progress_thread_.await_all(); }

  void sum_scalars(std::span<double> scalars) override {
    scalars_.sum(scalars);
    bytes_sent_ += allreduce_bytes(static_cast<int64_t>(scalars.size_bytes()), ranks_.size());
  }

  void sum_group(Range ranks, const TreeHolders& holders, int64_t width, std::vector<double>& nodes) override {
    bytes_sent_ += sum_by_doubling(*channel_, ranks, holders, width, nodes);
  }

  void sum_measured(const TreeHolders& holders, int64_t width, std::vector<float>& nodes) override {
    if (width <= kMostValuesSummedWhole) return sum_whole(holders, width, nodes);
    nodes.resize(std::max<size_t>(nodes.size(), width));
    std::vector<float*> starts;
    for (size_t first = 0; first < nodes.size(); first += width) starts.push_back(&nodes[first]);
    tree_.reduce_scatter(width, {0, width}, holders, starts);
    tree_.all_gather({0, width}, std::array{ArrayRun{{0, width}, nodes.data()}});
  }

  void collect(Bytes& own) override { bytes_sent_ += append_from_all(ranks_, own); }
  void abandon() override { progress_thread_.dismiss(); }
  int64_t bytes_sent() const override { return bytes_sent_ + tree_.bytes_sent(); }

 protected:
  RanksReducer(Communicator& ranks, const SyncSettings& settings, bool may_overlap)
      : ranks_(ranks),
        tree_(ranks, settings.spans_hosts),
        channel_(ranks.duplicate()),
        scalars_(ranks, {.may_time = false}),
        // Within one host, overlap gains nothing, since the same cores do the exchange.
        overlaps_(may_overlap && settings.overlaps && scalars_.spans_hosts() && ranks.serves_threads()) {}

  void sum_whole(const TreeHolders& holders, int64_t width, std::vector<float>& nodes) {
    bytes_sent_ += sum_by_doubling(*channel_, {0, ranks_.size()}, holders, width, nodes);
  }

  /// Runs an exchange now, or in the background. Returns its number for ProgressThread::await().
  template <typename Job>
  int64_t start(Job job) {
    if (overlaps_) return progress_thread_.post(std::move(job));
    job();
    return 0;
  }

  Communicator& ranks_;
  TreeAllreduce tree_;
  ProgressThread progress_thread_;

 private:
  std::unique_ptr<Communicator> channel_;
  Allreduce scalars_;
  bool overlaps_;
  int64_t bytes_sent_ = 0;
};

class AllreduceReducer final : public RanksReducer {
 public:
  AllreduceReducer(Communicator& ranks, const SyncSettings& settings, const GradientLayout& layout,
                   std::span<const Range> buckets)
      : RanksReducer(ranks, settings, buckets.size() > 1),
        is_lossy_(settings.compression.is_lossy()),
        gradients_(ranks, settings, layout, settings.overlaps && buckets.size() > 1) {
    for (const Range bucket : buckets) gradients_.prepare(bucket);
  }
  ~AllreduceReducer() override { progress_thread_.dismiss(); }
  AllreduceReducer(const AllreduceReducer&) = delete;
  AllreduceReducer& operator=(const AllreduceReducer&) = delete;

  bool exchanges_gradients() const override { return ranks_.size() > 1 || is_lossy_; }

  void start_exchange(std::span<float* const> nodes, const TreeHolders& /*holders*/, Range bucket) override {
    start([this, gradient = nodes[0], bucket] { gradients_.sum(gradient, bucket); });
  }

  SyncState state() override {
    SyncState state = gradients_.state();
    std::vector<float>& residual = state.arrays[kResidualArray];
    residual.assign(gradients_.residual().begin(), gradients_.residual().end());
    gradients_.sum_exactly(residual);
    return state;
  }

  void restore(const SyncState& state) override { gradients_.restore(state); }

  int64_t bytes_sent() const override {
    return RanksReducer::bytes_sent() + allreduce_bytes(gradients_.bytes_summed(), ranks_.size());
  }

 private:
  bool is_lossy_;
  Compressor gradients_;
};

class TreeReducer final : public RanksReducer {
 public:
  TreeReducer(Communicator& ranks, const SyncSettings& settings, int64_t values, bool divides)
      : RanksReducer(ranks, settings, values > TreeAllreduce::chunk_values(values, ranks.size(), settings.spans_hosts)),
        values_(values),
        divides_(divides) {}
  ~TreeReducer() override { progress_thread_.dismiss(); }
  TreeReducer(const TreeReducer&) = delete;
  TreeReducer& operator=(const TreeReducer&) = delete;

  bool exchanges_gradients() const override { return true; }
  bool keeps_order() const override { return true; }

  std::optional<std::vector<Range>> slices_of(int rank) const override {
    return divides_ ? std::optional(tree_.slices_of(values_, rank)) : std::nullopt;
  }

  void start_exchange(std::span<float* const> nodes, const TreeHolders& holders, Range bucket) override {
    if (values_ <= kMostValuesSummedWhole) {
      whole_.clear();
      for (const float* node : nodes) whole_.insert(whole_.end(), node, node + values_);
      sum_whole(holders, values_, whole_);
      std::ranges::copy(whole_, nodes[0]);
      return;
    }
    start([this, nodes, &holders, bucket] {
      tree_.reduce_scatter(values_, bucket, holders, nodes);
      if (!divides_) tree_.all_gather(bucket, std::array{ArrayRun{{0, values_}, nodes[0]}});
    });
  }

  void start_gather(std::span<const ArrayRun> weights, Range bucket) override {
    gathers_.emplace_back(bucket.end, start([this, weights, bucket] { tree_.all_gather(bucket, weights); }));
  }

  void await_weights(int64_t first) override {
    const auto later = std::ranges::find_if(gathers_, [&](const auto& gather) { return gather.first <= first; });
    if (later != gathers_.begin()) progress_thread_.await(later[-1].second);
    gathers_.erase(gathers_.begin(), later);
  }

 private:
  int64_t values_;
  bool divides_;
  std::vector<float> whole_;
  std::vector<std::pair<int64_t, int64_t>> gathers_;  // the end of each bucket that is on its way, and its job
};

}  // namespace

std::unique_ptr<GradientReducer> make_allreduce_reducer(Communicator& ranks, const SyncSettings& settings,
                                                        const GradientLayout& layout, std::span<const Range> buckets) {
  return std::make_unique<AllreduceReducer>(ranks, settings, layout, buckets);
}

std::unique_ptr<GradientReducer> make_tree_reducer(Communicator& ranks, const SyncSettings& settings, int64_t values,
                                                   bool divides) {
  return std::make_unique<TreeReducer>(ranks, settings, values, divides);
}

}  // namespace convoy
