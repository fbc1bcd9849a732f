#include <utility>

#include "train/step/host_step.h"
#include "train/strategies/average/averager.h"
#include "train/strategies/average/late_tallies.h"
#include "train/strategies/replica.h"
#include "train/strategies/replica_weights.h"

namespace convoy {
namespace {

constexpr int64_t kMostStepsInTally = 128;

/// Sums the gradients of the first steps, and then nothing. Batch norm stays within a rank throughout.
class ExactStart final : public SyncStrategy {
 public:
  ExactStart(const TrainingPlan& plan, Communicator& ranks) : steps_(plan.sync.exact_steps) {
    if (steps_ > 0)
      exact_ = make_allreduce_sync(ranks, {.may_time = plan.sync.may_time}, plan.gradient_layout, plan.buckets());
  }

  void turn_to(int64_t step) { is_on_ = step < steps_ && exact_->exchanges_gradients(); }

  bool exchanges_gradients() const override { return is_on_; }
  void start_exchange(float* gradient, Range bucket) override { exact_->start_exchange(gradient, bucket); }
  void finish_exchange(float* gradient, Range bucket) override { exact_->finish_exchange(gradient, bucket); }
  int64_t bytes_sent() const override { return exact_ ? exact_->bytes_sent() : 0; }

  void abandon() override {
    if (exact_) exact_->abandon();
  }

  void agree_on(double& value) override {
    if (is_on_) exact_->agree_on(value);
  }

 private:
  int64_t steps_;
  std::unique_ptr<SyncStrategy> exact_;
  bool is_on_ = false;
};

struct AveragingChannels {
  AveragingChannels(const TrainingPlan& plan, Communicator& job)
      : ranks(job),
        exact_start(plan, job),
        averager(job, plan.sync, plan.gradient_layout),
        tallies(job, plan.steps_in_a_moment(kMostStepsInTally)) {}

  Communicator& ranks;
  ExactStart exact_start;
  Averager averager;
  LateTallies tallies;
};

class AveragingReplica final : public Replica {
 public:
  AveragingReplica(Workshop& workshop, const TrainingPlan& plan, AveragingChannels& channels)
      : Replica(workshop, plan),
        plan_(plan),
        channels_(channels),
        averager_(channels.averager),
        step_(workshop, plan, channels.exact_start),
        own_(plan.plan.gradient_values) {}

  ~AveragingReplica() override { channels_.exact_start.abandon(); }
  AveragingReplica(const AveragingReplica&) = delete;
  AveragingReplica& operator=(const AveragingReplica&) = delete;

  int64_t depth() const override { return 2 * plan_.steps_in_a_moment(kMostStepsInTally); }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return channels_.exact_start.bytes_sent() + averager_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    step_.start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    if (std::exchange(shows_mean_, false)) write_trained(own_, plan_.plan, workshop_);
    if (step == plan_.sync.exact_steps) averager_.reset(read_own());
    channels_.exact_start.turn_to(step);
    StepResult result = step_.take(step, key, rule, requests, scale_, arrays());
    if (channels_.exact_start.exchanges_gradients() && plan_.rank > 0) result.sums = {};  // they are the job's already
    if (result.samples.count > 0) ++steps_since_gathering_;
    channels_.tallies.push(std::move(result));
    local_steps_ = step + 1 - plan_.sync.exact_steps;
    if (local_steps_ > 0) average();
  }

  StepResult finish_step() override {
    const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
    StepResult result = channels_.tallies.pop();
    if (is_fatal(result.verdict)) {
      channels_.tallies.settle();
      averager_.settle();
    }
    return result;
  }

  void gather_weights() override {
    average_statistics(workshop_, plan_.plan, std::exchange(steps_since_gathering_, 0), channels_.ranks);
    if (local_steps_ <= 0) return averager_.reset(read_own());
    write_trained(averager_.mean_of(read_own()), plan_.plan, workshop_);
    shows_mean_ = true;
  }

  OptimizerState gather_state() override {
    OptimizerState state = optimizer_state();
    averager_.take_mean(state.velocity);
    averager_.take_mean(state.variance);
    state.sync = averager_.state();
    return state;
  }

  void restore(OptimizerState state) override {
    averager_.restore(std::exchange(state.sync, {}));
    Replica::restore(std::move(state));
  }

 private:
  std::span<float> read_own() {
    read_trained(workshop_, plan_.plan, own_);
    return own_;
  }

  void average() {
    const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
    const int64_t phase = local_steps_ % plan_.sync.every;
    if (phase == 0) averager_.start(read_own());
    if (phase != plan_.sync.delay || !averager_.is_in_flight()) return;
    averager_.land(read_own());
    write_trained(own_, plan_.plan, workshop_);
    step_.pack_weights();
  }

  const TrainingPlan& plan_;
  AveragingChannels& channels_;
  Averager& averager_;
  HostStep step_;
  LossScale scale_;
  std::vector<float> own_;   // this rank's trained weights, as last read
  bool shows_mean_ = false;  // in the workshop, in place of those
  int64_t local_steps_ = 0;
  int64_t steps_since_gathering_ = 0;
};

}  // namespace

MakeReplica open_averaging(const TrainingPlan& plan, Communicator& ranks) {
  return [&plan, channels = std::make_shared<AveragingChannels>(plan, ranks)](Workshop& workshop) {
    return std::make_unique<AveragingReplica>(workshop, plan, *channels);
  };
}

}  // namespace convoy
