#include <utility>

#include "train/step/host_step.h"
#include "train/strategies/replica.h"

namespace convoy {
namespace {

class HostReplica final : public Replica {
 public:
  HostReplica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync)
      : Replica(workshop, plan), sync_(sync), step_(workshop, plan, sync) {}

  ~HostReplica() override { sync_.abandon(); }
  HostReplica(const HostReplica&) = delete;
  HostReplica& operator=(const HostReplica&) = delete;

  int64_t depth() const override { return 1; }
  void set_scale(const LossScale& scale) override { scale_ = scale; }
  int64_t bytes_sent() const override { return sync_.bytes_sent(); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    step_.start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    result_ = step_.take(step, key, rule, requests, scale_, arrays());
  }

  StepResult finish_step() override { return std::move(result_); }

  OptimizerState gather_state() override { return {.sync = sync_.state()}; }

  void restore(OptimizerState state) override {
    sync_.restore(std::exchange(state.sync, {}));
    Replica::restore(std::move(state));
  }

 private:
  SyncStrategy& sync_;
  HostStep step_;
  LossScale scale_;
  StepResult result_;
};

}  // namespace

std::unique_ptr<Replica> make_host_replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync) {
  return std::make_unique<HostReplica>(workshop, plan, sync);
}

}  // namespace convoy
