#include <utility>

#include "train/step/host_step.h"
#include "train/strategies/average/averager.h"
#include "train/strategies/average/delayed_scalars.h"
#include "train/strategies/replica_weights.h"

namespace convoy {
namespace {

constexpr int64_t kMostStepsInWindow = 128;

/// The reducer for --exact-start. It sums the gradients of the first steps only. Batch norm always stays within a rank.
class ExactStart final : public GradientReducer {
 public:
  ExactStart(const TrainSetup& setup, int64_t steps, Communicator& ranks) : steps_(steps) {
    if (steps_ > 0)
      exact_ = make_allreduce_reducer(ranks, {.may_time = setup.sync.may_time}, setup.gradient_layout,
                                      setup.step_plan.buckets);
  }

  void turn_to(int64_t step) { is_on_ = step < steps_ && exact_->exchanges_gradients(); }

  bool exchanges_gradients() const override { return is_on_; }
  void start_exchange(std::span<float* const> nodes, const TreeHolders& holders, Range bucket) override {
    exact_->start_exchange(nodes, holders, bucket);
  }
  void sum_scalars(std::span<double> scalars) override { exact_->sum_scalars(scalars); }
  int64_t bytes_sent() const override { return exact_ ? exact_->bytes_sent() : 0; }

  void abandon() override {
    if (exact_) exact_->abandon();
  }

  void finish_exchange() override {
    if (is_on_) exact_->finish_exchange();
  }

 private:
  int64_t steps_;
  std::unique_ptr<GradientReducer> exact_;
  bool is_on_ = false;
};

struct AveragingChannels {
  AveragingChannels(const TrainSetup& setup, const AveragingSettings& settings, Communicator& job)
      : ranks(job),
        exact_start(setup, settings.exact_steps, job),
        averager(job, setup.sync, settings, setup.gradient_layout),
        scalars(job, setup.steps_per_window(kMostStepsInWindow)) {}

  Communicator& ranks;
  ExactStart exact_start;
  Averager averager;
  DelayedScalars scalars;
};

class AveragingStrategy final : public Strategy {
 public:
  AveragingStrategy(ExecutionContext& context, const TrainSetup& setup, const AveragingSettings& settings,
                    AveragingChannels& channels)
      : Strategy(context, setup),
        setup_(setup),
        settings_(settings),
        channels_(channels),
        averager_(channels.averager),
        step_(context, setup, channels.exact_start),
        own_(setup.program.gradient_values) {}

  ~AveragingStrategy() override { channels_.exact_start.abandon(); }
  AveragingStrategy(const AveragingStrategy&) = delete;
  AveragingStrategy& operator=(const AveragingStrategy&) = delete;

  int64_t depth() const override { return 2 * setup_.steps_per_window(kMostStepsInWindow); }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return channels_.exact_start.bytes_sent() + averager_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    step_.start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    if (std::exchange(shows_mean_, false)) write_trained(own_, setup_.program, context_);
    if (step == settings_.exact_steps) averager_.reset(read_own());
    channels_.exact_start.turn_to(step);
    StepResult result = step_.take(step, key, rule, requests, scale_, arrays());
    if (channels_.exact_start.exchanges_gradients() && setup_.rank > 0) result.sums = {};  // already summed over ranks
    if (result.samples.count > 0) ++steps_since_gathering_;
    channels_.scalars.push(std::move(result));
    local_steps_ = step + 1 - settings_.exact_steps;
    if (local_steps_ > 0) average();
  }

  StepResult finish_step() override {
    const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
    StepResult result = channels_.scalars.pop();
    if (is_fatal(result.status)) {
      channels_.scalars.settle();
      averager_.settle();
    }
    return result;
  }

  void gather_weights() override {
    average_statistics(context_, setup_.program, std::exchange(steps_since_gathering_, 0), channels_.ranks);
    if (local_steps_ <= 0) return averager_.reset(read_own());
    write_trained(averager_.mean_of(read_own()), setup_.program, context_);
    shows_mean_ = true;
  }

  OptimizerState gather_state() override {
    OptimizerState state = optimizer_state();
    averager_.take_mean(state.exp_avg);
    averager_.take_mean(state.exp_avg_sq);
    state.sync = averager_.state();
    return state;
  }

  void restore(OptimizerState state) override {
    averager_.restore(std::exchange(state.sync, {}));
    Strategy::restore(std::move(state));
  }

 private:
  std::span<float> read_own() {
    read_trained(context_, setup_.program, own_);
    return own_;
  }

  void average() {
    const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
    const int64_t phase = local_steps_ % settings_.every;
    if (phase == 0) averager_.start(read_own());
    if (phase != settings_.delay || !averager_.is_in_flight()) return;
    averager_.land(read_own());
    write_trained(own_, setup_.program, context_);
  }

  const TrainSetup& setup_;
  AveragingSettings settings_;
  AveragingChannels& channels_;
  Averager& averager_;
  HostStep step_;
  LossScale scale_;
  std::vector<float> own_;   // this rank's trained weights, as last read
  bool shows_mean_ = false;  // the context holds the ranks' mean, and own_ this rank's weights
  int64_t local_steps_ = 0;
  int64_t steps_since_gathering_ = 0;
};

}  // namespace

MakeStrategy open_averaging(const TrainSetup& setup, const AveragingSettings& settings, Communicator& ranks) {
  const auto channels = std::make_shared<AveragingChannels>(setup, settings, ranks);
  return [&setup, settings, channels](ExecutionContext& context) {
    return std::make_unique<AveragingStrategy>(context, setup, settings, *channels);
  };
}

}  // namespace convoy
