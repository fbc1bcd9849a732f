#include "comm/allreduce/tree_allreduce.h"
#include "comm/collectives.h"
#include "comm/progress_thread.h"
#include "train/step/compression/compressor.h"
#include "train/step/gradient_reducer.h"

namespace convoy {
namespace {

class AllreduceReducer final : public GradientReducer {
 public:
  AllreduceReducer(Communicator& ranks, const SyncSettings& settings, const GradientLayout& layout,
                   std::span<const Range> buckets)
      : ranks_(ranks),
        is_lossy_(settings.compression.is_lossy()),
        gradients_(ranks, settings, layout, settings.overlaps && buckets.size() > 1),
        statistics_(ranks, {.may_time = settings.may_time}),
        tree_(ranks),
        // Within one host, overlap gains nothing, since the same cores do the exchange.
        overlaps_(settings.overlaps && buckets.size() > 1 && statistics_.spans_hosts() && ranks.serves_threads()) {
    for (const Range bucket : buckets) gradients_.prepare(bucket);
  }

  bool exchanges_gradients() const override { return ranks_.size() > 1 || is_lossy_; }

  void start_exchange(float* gradient, Range bucket) override {
    if (!overlaps_) return gradients_.sum(gradient, bucket);
    progress_thread_.post([this, gradient, bucket] { gradients_.sum(gradient, bucket); });
  }

  void finish_exchange(float* gradient, Range bucket) override {
    start_exchange(gradient, bucket);
    progress_thread_.await_all();
  }

  void exchange_in_order(std::span<const Range> terms, std::span<float* const> nodes, std::span<float> total) override {
    tree_.sum(terms, nodes, total);
  }

  void collect(Bytes& own) override { collected_bytes_ += append_from_all(ranks_, own); }

  void sum_statistics(std::span<double> statistics) override {
    statistics_.sum(statistics);
    statistics_bytes_ += static_cast<int64_t>(statistics.size_bytes());
  }

  void agree_on(double& value) override { ranks_.broadcast(writable_bytes_of_value(value)); }

  void abandon() override { progress_thread_.dismiss(); }

  SyncState state() override {
    SyncState state = gradients_.state();
    std::vector<float>& residual = state.arrays[kResidualArray];
    residual.assign(gradients_.residual().begin(), gradients_.residual().end());
    gradients_.sum_exactly(residual);
    return state;
  }

  void restore(const SyncState& state) override { gradients_.restore(state); }

  int64_t bytes_sent() const override {
    return allreduce_bytes(gradients_.bytes_summed() + statistics_bytes_, ranks_.size()) + tree_.bytes_sent() +
           collected_bytes_;
  }

 private:
  Communicator& ranks_;
  bool is_lossy_;
  Compressor gradients_;
  Allreduce statistics_;
  TreeAllreduce tree_;
  bool overlaps_;
  int64_t statistics_bytes_ = 0;
  int64_t collected_bytes_ = 0;
  ProgressThread progress_thread_;
};

}  // namespace

std::unique_ptr<GradientReducer> make_allreduce_reducer(Communicator& ranks, const SyncSettings& settings,
                                                        const GradientLayout& layout, std::span<const Range> buckets) {
  return std::make_unique<AllreduceReducer>(ranks, settings, layout, buckets);
}

}  // namespace convoy
