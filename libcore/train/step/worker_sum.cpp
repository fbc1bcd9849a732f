#include <algorithm>
#include <numeric>

#include "train/step/gradient_sum.h"

namespace convoy {
namespace {

class WorkerSum final : public GradientSum {
 public:
  WorkerSum(const Parts& parts, bool measures)
      : parts_(parts), measures_(measures), gradients_(parts.split.workers), squares_(parts.split.workers) {
    // Each is made on its own thread, whose memory it should lie near.
    parts.context.thread_pool.run([&](int worker) {
      gradients_[worker] = parts.context.device.allocate(4 * (parts.program.gradient_values + kStepScalarCount));
    });
    for (size_t worker = 1; worker < gradients_.size(); ++worker) others_.push_back(gradients_[worker].floats());
  }

  std::span<const MicroBatch> start_accum_step(Range /*batch*/, int64_t accum_step, Range positions) override {
    if (accum_step == 0) busy_workers_ = 0;
    spread_evenly(parts_.split, positions, micro_batches_);
    for (size_t i = 0; i < micro_batches_.size(); ++i) {
      const size_t worker = i % gradients_.size();
      micro_batches_[i].gradient = gradients_[worker].floats();
      micro_batches_[i].accumulate = worker < busy_workers_;
      busy_workers_ = std::max(busy_workers_, worker + 1);
    }
    return micro_batches_;
  }

  void finish_bucket(Range bucket) override {
    if (!parts_.reducer.exchanges_gradients()) return;
    float* gradient = ready_for_exchange(bucket);
    const TimedPhase waiting(parts_.context.clock, ProfilePhase::AwaitingRanks);
    parts_.reducer.start_exchange(gradient, bucket);
  }

  void finish_accum_step(const Batch& share, std::span<const float> losses, StepResult& result) override {
    result.sums.loss = std::accumulate(losses.begin(), losses.end(), result.sums.loss);
    if (parts_.loss.class_weights.empty()) return;
    for (int64_t i = 0; i < share.positions.size(); ++i) result.sums.weight += parts_.loss.weight_of(&share.targets[i]);
  }

  StepGradient finish_step(Range last_bucket, StepResult& result) override {
    result.sums.some_rank_failed = result.failure != nullptr;
    const bool exchanges = parts_.reducer.exchanges_gradients();
    if (exchanges) exchange_with_scalars(last_bucket, result);
    if (measures_)
      result.sums.gradient_squares = sum_workers({0, parts_.program.gradient_values}, exchanges ? 1 : busy_workers_);
    const TimedPhase waiting(parts_.context.clock, ProfilePhase::AwaitingRanks);
    if (!parts_.norms.measured().empty()) parts_.reducer.sum_statistics(parts_.norms.measured());
    return {total(), others_of(measures_ || exchanges ? 1 : busy_workers_), measures_};
  }

 private:
  float* total() const { return gradients_[0].floats(); }

  std::span<const float* const> others_of(size_t workers) const {
    return std::span(others_).first(std::max<size_t>(workers, 1) - 1);
  }

  /// The StepScalars follow the gradient in memory, so that they travel with the last bucket.
  void exchange_with_scalars(Range bucket, StepResult& result) {
    StepScalars scalars = flags_of(result.failure != nullptr, result.requests);
    scalars.loss = static_cast<float>(result.sums.loss);
    scalars.weight = static_cast<float>(result.sums.weight);
    float* gradient = ready_for_exchange(bucket);
    const int64_t size = parts_.program.gradient_values;
    auto* tail = reinterpret_cast<std::byte*>(gradient + size);
    store(tail, scalars);
    const TimedPhase waiting(parts_.context.clock, ProfilePhase::AwaitingRanks);
    parts_.reducer.finish_exchange(gradient, {bucket.begin, size + kStepScalarCount});
    result.take(load<StepScalars>(tail));
    if (gradient != total()) parts_.context.device.upload({gradient, gradient + size}, total());
  }

  /// Returns the gradient in the host's memory, with the sum over this rank's samples in the bucket.
  float* ready_for_exchange(Range bucket) {
    const Device& device = parts_.context.device;
    if (busy_workers_ == 0) device.clear({total() + bucket.begin, total() + bucket.end});
    if (busy_workers_ > 1) sum_workers(bucket, busy_workers_);
    if (device.accelerator() == nullptr) return total();
    staged_.resize(parts_.program.gradient_values + kStepScalarCount);
    device.download(total() + bucket.begin, std::span(staged_).subspan(bucket.begin, bucket.size()));
    return staged_.data();
  }

  /// Adds this slice of the first `workers` workers' gradients up in worker 0's. Returns the sum of its squares.
  double sum_workers(Range slice, size_t workers) {
    const std::span<const float* const> others = others_of(workers);
    const ThreadPool& thread_pool = parts_.context.thread_pool;
    parts_.context.run([&](int worker) {
      squares_[worker] =
          parts_.context.device.reduce(total(), others, slice.part(worker, thread_pool.size(), kParameterAlignment));
    });
    return std::reduce(squares_.begin(), squares_.end());
  }

  Parts parts_;
  bool measures_;
  std::vector<DeviceBuffer> gradients_;  // by worker
  std::vector<const float*> others_;     // than the first
  std::vector<double> squares_;          // by worker
  std::vector<float> staged_;            // an accelerator's gradient
  std::vector<MicroBatch> micro_batches_;
  size_t busy_workers_ = 0;  // from the first, that have had samples in this step; the others' gradients are stale
};

}  // namespace

std::unique_ptr<GradientSum> make_worker_sum(const GradientSum::Parts& parts, bool measures) {
  return std::make_unique<WorkerSum>(parts, measures);
}

}  // namespace convoy
