#include <algorithm>
#include <atomic>
#include <utility>

#include "train/gradient_sum.h"
#include "train/replica.h"

namespace convoy {
namespace {

class HostReplica final : public Replica {
 public:
  HostReplica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync, Communicator& ranks)
      : Replica(workshop, plan),
        plan_(plan),
        sync_(sync),
        ranks_(ranks),
        executor_(workshop, plan.plan, plan.split, plan.sample_counts()),
        norms_(plan.plan, plan.rounds, [this](std::span<double> sums) { sum_over_ranks(sums); }),
        loader_(plan.data, plan.encoder, plan.split.largest_round(), workshop.crew()) {
    const GradientSum::Parts parts{workshop, plan.plan, plan.loss, plan.rounds, plan.split, norms_, sync};
    sum_ = plan.is_reproducible() ? make_leaf_sum(parts, plan.rank, plan.gradients())
                                  : make_worker_sum(parts, !plan.fuses_update);
  }

  int64_t depth() const override { return 1; }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return sync_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    plan_.start_loader(loader_, order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    const Range batch = plan_.timetable.batch_of(step);
    result_ = {.requests = requests};
    const StepGradient gradient = compute_gradient(batch, key);
    StepSums& sums = result_.sums;
    if (plan_.loss.class_weights.empty()) sums.weight = static_cast<double>(batch.size());
    // The norm's last digits depend on a rank's workers and processor, and the weights must not.
    if (plan_.clip_norm > 0) {
      const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
      ranks_.broadcast(std::as_writable_bytes(std::span(&sums.gradient_squares, 1)));
    }
    UpdateRule judged = rule;
    result_.verdict = judge_step(sums, plan_.policy_for(batch.size()), scale_, judged);
    result_.scale = scale_;
    const TimedChore updating(workshop_.clock, Chore::Updating);
    if (moves_statistics(result_.verdict)) norms_.update_running(workshop_.device, workshop_.weights.floats());
    // The weights are then spoilt, but the run ends without saving them.
    if (result_.verdict == Verdict::Apply && !update(judged, gradient)) result_.verdict = Verdict::BadGradient;
  }

  StepResult finish_step() override { return std::move(result_); }

 private:
  /// Pass one. The gradient is that of the global batch's sum of losses, times the scale, divided by its size.
  StepGradient compute_gradient(Range batch, RandomKey key) {
    const std::vector<Segment>& segments = plan_.plan.segments;
    const Batch nothing;
    const TimedChore summing(workshop_.clock, Chore::Summing);  // all that is not booked to something else
    for (int64_t round = 0; round < plan_.rounds.rounds; ++round) {
      const Batch* share = &nothing;
      try {
        const TimedChore waiting(workshop_.clock, Chore::AwaitingData);
        if (!result_.failure) share = &loader_.next();
      } catch (...) {
        result_.failure = std::current_exception();  // the other ranks are still owed this step's exchanges
      }
      norms_.start_round(batch, round, share->positions);
      executor_.start_round(*share, sum_->start_round(batch, round, share->positions));
      for (const Segment& segment : segments) {
        executor_.run(segment, {key, scale_.factor() / static_cast<float>(batch.size())});
        if (segment.pooling) pool(*segment.pooling);
        if (round + 1 == plan_.rounds.rounds && &segment != &segments.back() && !segment.bucket.empty())
          sum_->finish_bucket(segment.bucket, result_);
      }
      sum_->finish_round(*share, executor_.losses(), result_);
      result_.samples += share->ledger;
    }
    return sum_->finish_step(segments.back().bucket, result_);
  }

  void pool(const Pooling& pooling) {
    const TimedChore timed(workshop_.clock, Chore::Pooling);
    norms_.pool(pooling, executor_.statistics());
  }

  void sum_over_ranks(std::span<double> statistics) {
    const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
    sync_.sum_statistics(statistics);
  }

  /// Pass two. Returns false if a gradient that had not been measured proves not to be finite.
  bool update(const UpdateRule& rule, const StepGradient& gradient) {
    UpdateArrays all = arrays();
    all.gradient = gradient.total;
    const Device& device = workshop_.device;
    std::atomic<bool> is_finite = true;
    workshop_.run([&](int worker) {
      const Range own = Range{0, plan_.plan.gradient_values}.part(worker, workshop_.team.size(), kParameterAlignment);
      for (const auto& [slice, first_weight] : plan_.plan.trained) {
        if (!slice.overlaps(own)) continue;
        const UpdateArrays aligned = all.from(first_weight - slice.begin, 0);
        const Range part{std::max(own.begin, slice.begin), std::min(own.end, slice.end)};
        if (gradient.is_measured) {
          device.update(rule, aligned, part);
        } else if (!device.reduce_and_update(gradient.total, gradient.others, rule, aligned, part)) {
          is_finite = false;
        }
      }
    });
    executor_.pack_weights();
    return is_finite;
  }

  const TrainingPlan& plan_;
  SyncStrategy& sync_;
  Communicator& ranks_;
  Executor executor_;
  NormPool norms_;
  Loader loader_;
  std::unique_ptr<GradientSum> sum_;
  LossScale scale_;
  StepResult result_;
};

}  // namespace

std::unique_ptr<Replica> make_host_replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync,
                                           Communicator& ranks) {
  return std::make_unique<HostReplica>(workshop, plan, sync, ranks);
}

}  // namespace convoy
