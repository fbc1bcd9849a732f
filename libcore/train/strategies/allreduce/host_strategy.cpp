#include <utility>

#include "train/step/host_step.h"
#include "train/strategies/strategy.h"

namespace convoy {
namespace {

class HostStrategy final : public Strategy {
 public:
  HostStrategy(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer)
      : Strategy(context, setup), reducer_(reducer), step_(context, setup, reducer) {}

  ~HostStrategy() override { reducer_.abandon(); }
  HostStrategy(const HostStrategy&) = delete;
  HostStrategy& operator=(const HostStrategy&) = delete;

  int64_t depth() const override { return 1; }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return reducer_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    step_.start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    result_ = step_.take(step, key, rule, requests, scale_, arrays());
  }

  StepResult finish_step() override { return std::move(result_); }

  OptimizerState gather_state() override { return {.sync = reducer_.state()}; }

  void restore(OptimizerState state) override {
    reducer_.restore(std::exchange(state.sync, {}));
    Strategy::restore(std::move(state));
  }

 private:
  GradientReducer& reducer_;
  HostStep step_;
  LossScale scale_;
  StepResult result_;
};

}  // namespace

std::unique_ptr<Strategy> make_host_strategy(ExecutionContext& context, const TrainSetup& setup,
                                             GradientReducer& reducer) {
  return std::make_unique<HostStrategy>(context, setup, reducer);
}

}  // namespace convoy
