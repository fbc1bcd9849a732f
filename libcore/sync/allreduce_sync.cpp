#include "sync/sync_strategy.h"
#include "sync/tree_allreduce.h"

namespace convoy {
namespace {

class AllreduceSync final : public SyncStrategy {
 public:
  explicit AllreduceSync(Communicator& ranks)
      : channel_(ranks.duplicate()), statistics_channel_(ranks.duplicate()), tree_(ranks) {}

  bool exchanges_gradients() const override { return channel_->size() > 1; }

  void exchange(std::span<float> bucket) override {
    channel_->allreduce_sum(bucket, bucket);
    bytes_summed_ += static_cast<int64_t>(bucket.size_bytes());
  }

  void exchange_in_order(std::span<const Range> terms, std::span<float* const> nodes, std::span<float> total) override {
    tree_.sum(terms, nodes, total);
  }

  void sum_statistics(std::span<double> statistics) override {
    statistics_channel_->allreduce_sum(statistics);
    bytes_summed_ += static_cast<int64_t>(statistics.size_bytes());
  }

  int64_t bytes_sent() const override { return allreduce_bytes(bytes_summed_, channel_->size()) + tree_.bytes_sent(); }

 private:
  std::unique_ptr<Communicator> channel_;
  std::unique_ptr<Communicator> statistics_channel_;
  TreeAllreduce tree_;
  int64_t bytes_summed_ = 0;
};

}  // namespace

std::unique_ptr<SyncStrategy> make_allreduce_sync(Communicator& ranks) {
  return std::make_unique<AllreduceSync>(ranks);
}

}  // namespace convoy
