#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

#include "comm/allreduce/summand.h"
#include "train/strategies/replica.h"

namespace convoy {
namespace {

// The threads meet after so many steps each, so the last of them should be a small part.
constexpr int64_t kFewestStepsInTurn = 4;
constexpr int64_t kMostStepsInTurn = 64;

/// One thread's own. That includes the optimiser's state: if two threads' writes to Adam's were mixed, a weight could
/// get the velocity of one and the variance of the other, and leap.
struct HogwildLane {
  HogwildLane(Workshop& shared, const TrainingPlan& plan) : workshop(shared.device, plan.step_split(), Placement(), 0) {
    workshop.weights = DeviceBuffer(shared.weights.bytes(), [](std::byte* /*borrowed*/) {});
    replica = make_host_replica(workshop, plan, alone);
  }

  Workshop workshop;
  SyncStrategy alone;
  std::unique_ptr<Replica> replica;
  std::optional<int64_t> updates;  // for Adam's corrections
};

class HogwildReplica final : public Replica {
 public:
  HogwildReplica(Workshop& workshop, const TrainingPlan& plan)
      : Replica(workshop, plan),
        depth_(workshop.team.size() * std::max(kFewestStepsInTurn, plan.steps_in_a_moment(kMostStepsInTurn))),
        lanes_(workshop.team.size()) {
    workshop.team.run([&](int worker) { lanes_[worker] = std::make_unique<HogwildLane>(workshop, plan); });
  }

  int64_t depth() const override { return depth_; }
  void set_scale(const LossScale& /*scale*/) override {}
  int64_t bytes_sent() const override { return 0; }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    workshop_.team.run([&](int worker) { lanes_[worker]->replica->start_epoch(order, steps, draws); });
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

  /// The mean of the threads'.
  OptimizerState gather_state() override {
    OptimizerState mean = lanes_[0]->replica->optimizer_state();
    for (size_t lane = 1; lane < lanes_.size(); ++lane) {
      const OptimizerState own = lanes_[lane]->replica->optimizer_state();
      add_values(mean.velocity.data(), own.velocity.data(), std::ssize(own.velocity));
      add_values(mean.variance.data(), own.variance.data(), std::ssize(own.variance));
    }
    for (std::vector<float>* array : {&mean.velocity, &mean.variance}) {
      for (float& value : *array) value /= static_cast<float>(lanes_.size());
    }
    return mean;
  }

  void restore(OptimizerState state) override {
    workshop_.team.run([&](int worker) { lanes_[worker]->replica->restore(state); });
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
    workshop_.team.run([&](int worker) {
      HogwildLane& lane = *lanes_[worker];
      int64_t updates = lane.updates.value_or(begun_.front().step / std::ssize(lanes_));
      for (size_t index = next++; index < begun_.size(); index = next++) {
        auto& [step, key, rule, result] = begun_[index];
        rule.step = ++updates;
        lane.replica->begin_step(step, key, rule, result.requests);
        result = lane.replica->finish_step();
      }
      lane.updates = updates;
    });
    taken_ = begun_.size();
  }

  int64_t depth_;
  std::vector<std::unique_ptr<HogwildLane>> lanes_;
  std::deque<Begun> begun_;
  size_t taken_ = 0;  // of those, from the first
};

}  // namespace

std::unique_ptr<Replica> make_hogwild_replica(Workshop& workshop, const TrainingPlan& plan) {
  return std::make_unique<HogwildReplica>(workshop, plan);
}

}  // namespace convoy
