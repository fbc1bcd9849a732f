#include <algorithm>
#include <deque>
#include <utility>

#include "comm/activity.h"
#include "comm/allreduce/allreduce.h"
#include "train/step/host_step.h"
#include "train/strategies/async/async_strategy.h"
#include "train/strategies/async/parameter_client.h"
#include "train/strategies/replica_weights.h"

namespace convoy {
namespace {

struct ServerChannels {
  explicit ServerChannels(Communicator& job)
      : ranks(job), requests(job.duplicate()), replies(job.duplicate()), sums(job, {.may_time = false}) {}

  Communicator& ranks;
  std::unique_ptr<Communicator> requests;
  std::unique_ptr<Communicator> replies;
  Allreduce sums;
};

/// Every rank calls begin_step() for every step, which only allows the step to run. The rank that holds the step's
/// ticket computes it, while waiting for the oldest step to finish. A step has finished on a rank once that rank's
/// ParameterServer has applied it.
class AsyncStrategy final : public Strategy {
 public:
  AsyncStrategy(ExecutionContext& context, const TrainSetup& setup, Staleness staleness, ServerChannels& channels)
      : Strategy(context, setup),
        setup_(setup),
        staleness_(staleness),
        channels_(channels),
        step_(context, setup, alone_),
        server_(*channels.requests, *channels.replies, context.device, setup.program.gradient_values, setup.groups,
                arrays()),
        client_(*channels.requests, *channels.replies, server_, context.device, setup.program.gradient_values) {}

  int64_t depth() const override { return staleness_.most + 1; }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return client_.bytes_sent() + server_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    step_.start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    if (!std::exchange(is_open_, true)) open(step);
    begun_.push_back({key, rule});
    requests_ = requests;
  }

  StepResult finish_step() override {
    StepResult result = finish_oldest();
    if (!is_fatal(result.status)) return result;
    // No message may be in flight when the ranks exit.
    while (!begun_.empty()) finish_oldest();
    client_.collect();
    channels_.ranks.barrier();
    return result;
  }

  void gather_weights() override {
    client_.pull(oldest_);
    adopt_weights();
    average_statistics(context_, setup_.program, std::exchange(steps_since_gathering_, 0), channels_.ranks);
  }

  OptimizerState gather_state() override {
    OptimizerState state = optimizer_state();
    const Range own = server_.shard();
    for (std::vector<float>* array : {&state.exp_avg, &state.exp_avg_sq}) {
      if (array->empty()) continue;
      std::fill(array->begin(), array->begin() + own.begin, 0);
      std::fill(array->begin() + own.end, array->end(), 0);
      channels_.sums.sum(*array, *array);
    }
    return state;
  }

 private:
  struct Begun {
    RandomKey key;
    UpdateRule rule;
    StepResult own;  // set if this rank computed the step
  };

  void open(int64_t first_step) {
    std::vector<float> weights(setup_.program.gradient_values);
    read_trained(context_, setup_.program, weights);
    oldest_ = first_step;
    server_.open(first_step, weights);
    client_.open(first_step);
  }

  /// A rank may wait only for steps before oldest_. A later step's holder may be waiting for this rank in a collective.
  bool may_take(int64_t step) const {
    return step < oldest_ + std::ssize(begun_) && step - staleness_.at(step) <= oldest_;
  }

  StepResult finish_oldest() {
    std::optional<StepOutcome> outcome = server_.take_outcome(oldest_);
    for (; !outcome && may_take(client_.next_step()); outcome = server_.take_outcome(oldest_)) take_step();
    if (!outcome) outcome = await_outcome();
    StepResult result = std::move(begun_.front().own);
    result.sums = outcome->sums;
    result.status = outcome->status;
    result.requests = {outcome->asks_to_save, outcome->asks_to_stop};
    result.scale = scale_;
    begun_.pop_front();
    ++oldest_;
    return result;
  }

  StepOutcome await_outcome() {
    const TimedPhase timed(context_.clock, ProfilePhase::AwaitingRanks);
    const ExchangeScope waiting;
    for (;; server_.serve()) {
      if (const std::optional<StepOutcome> outcome = server_.take_outcome(oldest_)) return *outcome;
    }
  }

  void take_step() {
    const int64_t step = client_.next_step();
    Begun& begun = begun_[step - oldest_];
    // Takes all the time that no inner phase does.
    const TimedPhase exchanging(context_.clock, ProfilePhase::AwaitingRanks);
    client_.prepare_step(step - staleness_.at(step));
    adopt_weights();
    CheckedStep checked = step_.differentiate(step, begun.key, begun.rule, requests_, scale_);
    ++steps_since_gathering_;
    client_.collect();
    adopt_weights();
    const StepResult& own = begun.own = std::move(checked.result);
    client_.push({own.sums, own.status, own.requests.save, own.requests.stop}, checked.rule, checked.gradient);
  }

  void adopt_weights() {
    const std::span<const float> weights = client_.take_weights();
    if (!weights.empty()) write_trained(weights, setup_.program, context_);
  }

  const TrainSetup& setup_;
  Staleness staleness_;
  ServerChannels& channels_;
  GradientReducer alone_;
  HostStep step_;
  ParameterServer server_;
  ParameterClient client_;
  LossScale scale_;
  bool is_open_ = false;
  int64_t oldest_ = 0;
  std::deque<Begun> begun_;  // the front is step oldest_
  Requests requests_;        // sent with the next step that this rank computes
  int64_t steps_since_gathering_ = 0;
};

}  // namespace

MakeStrategy open_parameter_server(const TrainSetup& setup, Staleness staleness, Communicator& ranks) {
  return [&setup, staleness, channels = std::make_shared<ServerChannels>(ranks)](ExecutionContext& context) {
    return std::make_unique<AsyncStrategy>(context, setup, staleness, *channels);
  };
}

}  // namespace convoy
