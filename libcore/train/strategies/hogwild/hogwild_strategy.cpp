#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "comm/allreduce/reduce_buffer.h"
#include "train/strategies/strategy.h"

namespace convoy {
namespace {

// Bounds on the steps that each thread takes before all meet. More steps make the wait for the last one matter less.
constexpr int64_t kFewestStepsInTurn = 4;
constexpr int64_t kMostStepsInTurn = 64;

/// The state that one thread keeps to itself. That includes the optimiser's state: if two threads shared Adam's, a
/// weight could get the exp_avg of one and the exp_avg_sq of the other, and jump.
struct HogwildWorker {
  HogwildWorker(ExecutionContext& shared, const TrainSetup& setup)
      : context(shared.device, setup.step_split(), Placement(), 0) {
    context.weights = DeviceBuffer(shared.weights.bytes(), [](std::byte* /*borrowed*/) {});
    strategy = make_host_strategy(context, setup, alone);
  }

  ExecutionContext context;
  GradientReducer alone;
  std::unique_ptr<Strategy> strategy;
  std::optional<int64_t> updates;  // this thread's update count, for Adam's bias correction
};

class HogwildStrategy final : public Strategy {
 public:
  HogwildStrategy(ExecutionContext& context, const TrainSetup& setup)
      : Strategy(context, setup),
        depth_(context.thread_pool.size() * std::max(kFewestStepsInTurn, setup.steps_per_window(kMostStepsInTurn))),
        lanes_(context.thread_pool.size()) {
    context.thread_pool.run([&](int worker) { lanes_[worker] = std::make_unique<HogwildWorker>(context, setup); });
  }

  int64_t depth() const override { return depth_; }
  void set_scale(const LossScale& /*scale*/) override {}
  int64_t bytes_sent() const override { return 0; }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    context_.thread_pool.run([&](int worker) { lanes_[worker]->strategy->start_epoch(order, steps, draws); });
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    begun_.push_back({step, key, rule, {.requests = requests}});
  }

  StepResult finish_step() override {
    if (taken_ == 0) take_steps();
    StepResult result = std::move(begun_.front().result);
    begun_.pop_front();
    --taken_;
    return result;
  }

  /// Returns the mean of the threads' optimiser states.
  OptimizerState gather_state() override {
    OptimizerState mean = lanes_[0]->strategy->optimizer_state();
    for (size_t lane = 1; lane < lanes_.size(); ++lane) {
      const OptimizerState own = lanes_[lane]->strategy->optimizer_state();
      add_values(mean.exp_avg.data(), own.exp_avg.data(), std::ssize(own.exp_avg));
      add_values(mean.exp_avg_sq.data(), own.exp_avg_sq.data(), std::ssize(own.exp_avg_sq));
    }
    for (std::vector<float>* array : {&mean.exp_avg, &mean.exp_avg_sq}) {
      for (float& value : *array) value /= static_cast<float>(lanes_.size());
    }
    return mean;
  }

  void restore(OptimizerState state) override {
    context_.thread_pool.run([&](int worker) { lanes_[worker]->strategy->restore(state); });
  }

 private:
  struct Begun {
    int64_t step;
    RandomKey key;
    UpdateRule rule;
    StepResult result;
  };

  void take_steps() {
    std::atomic<size_t> next = 0;
    context_.thread_pool.run([&](int worker) {
      HogwildWorker& lane = *lanes_[worker];
      int64_t updates = lane.updates.value_or(begun_.front().step / std::ssize(lanes_));
      for (size_t index = next++; index < begun_.size(); index = next++) {
        auto& [step, key, rule, result] = begun_[index];
        rule.step = ++updates;
        lane.strategy->begin_step(step, key, rule, result.requests);
        result = lane.strategy->finish_step();
      }
      lane.updates = updates;
    });
    taken_ = begun_.size();
  }

  int64_t depth_;
  std::vector<std::unique_ptr<HogwildWorker>> lanes_;
  std::deque<Begun> begun_;
  size_t taken_ = 0;  // how many steps at the front of begun_ have been computed
};

/// The threads of one rank each take whole steps, and update shared weights without locks.
class HogwildDescriptor final : public StrategyDescriptor {
 public:
  HogwildDescriptor() : StrategyDescriptor("hogwild", Parallelism::StepPerThread) {}

  void check_options(const TrainOptions& options) const override {
    if (parse_compression(options.sync.compress).is_lossy())
      throw usage_error("--compress cannot go with --sync hogwild, which sends nothing", "leave it out");
    if (options.profile) {
      throw usage_error("--profile cannot go with --sync hogwild, whose threads are each in a step of their own",
                        "profile one of them: leave out --sync, and add --threads 1");
    }
  }

  std::string describe(const TrainSetup& /*setup*/, const std::string& /*compressed*/) const override {
    return "each step goes whole to a free thread, which updates the weights without locks";
  }

  MakeStrategy open(const TrainSetup& setup, Communicator& /*ranks*/) const override {
    return [&setup](ExecutionContext& context) { return std::make_unique<HogwildStrategy>(context, setup); };
  }

  int64_t extra_arrays(const TrainSetup& setup) const override {
    return steps_at_once(setup) * setup.optimizer_arrays();
  }
  int64_t steps_at_once(const TrainSetup& setup) const override { return setup.split.workers; }
  double exchange_seconds(const CostModel& /*model*/) const override { return 0; }
};

}  // namespace

std::shared_ptr<StrategyDescriptor> make_hogwild_descriptor() { return std::make_shared<HogwildDescriptor>(); }

}  // namespace convoy
