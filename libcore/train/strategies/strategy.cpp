#include "train/strategies/strategy.h"

#include <fmt/format.h>

#include <utility>

#include "comm/together.h"
#include "train/step/host_step.h"

namespace convoy {
namespace {

class HostStrategy final : public Strategy {
 public:
  HostStrategy(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer)
      : Strategy(context, setup, reducer.slices_of(setup.rank)), reducer_(reducer), step_(context, setup, reducer) {}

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

  void gather_weights() override { reducer_.await_weights(0); }

  std::optional<DividedState> divided_state(Communicator& ranks) override {
    if (!reducer_.slices_of(0)) return std::nullopt;
    std::vector<std::vector<Range>> slices;
    for (int rank = 0; rank < ranks.size(); ++rank) slices.push_back(reducer_.slices_of(rank).value());
    std::vector<float*> own{arrays().exp_avg, arrays().exp_avg_sq};
    std::erase(own, nullptr);
    return DividedState(ranks, context_.device, slices, own);
  }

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

MakeStrategy open_allreduce(const TrainSetup& setup, Communicator& ranks) {
  std::shared_ptr<GradientReducer> reducer = std::make_shared<GradientReducer>();
  if (!setup.is_reproducible()) {
    reducer = make_allreduce_reducer(ranks, setup.sync, setup.gradient_layout, setup.step_plan.buckets);
  } else if (ranks.size() > 1) {
    reducer = make_tree_reducer(ranks, setup.sync, setup.program.gradient_values, setup.divides_update);
  }
  return [&setup, reducer](ExecutionContext& context) { return make_host_strategy(context, setup, *reducer); };
}

MakeStrategy open_strategy(const TrainSetup& setup, DeviceCommunicator* device_comm, Communicator& ranks) {
  if (setup.queue)
    return [=, &setup](ExecutionContext& context) { return make_queued_strategy(context, setup, device_comm); };
  const StrategyDescriptor& strategy = setup.strategy;
  together(ranks, [&] {
    if (!strategy.is_local() || strategy.parallelism == Parallelism::StepPerThread || ranks.serves_threads()) return;
    throw Error(fmt::format("--sync {} needs an MPI that serves several threads at once", strategy.name),
                "use one with MPI_THREAD_MULTIPLE, or --sync allreduce");
  });
  return strategy.open(setup, ranks);
}

Strategy::Strategy(ExecutionContext& context, const TrainSetup& setup, const std::optional<std::vector<Range>>& slices)
    : context_(context), size_(slices ? 0 : setup.program.state_values()) {
  for (const Range slice : slices.value_or(std::vector<Range>())) size_ += slice.size();
  if (setup.rule.needs_exp_avg()) exp_avg_ = context.device.allocate(4 * size_);
  if (setup.rule.needs_exp_avg_sq()) exp_avg_sq_ = context.device.allocate(4 * size_);
}

std::span<const float> Strategy::whole(const DeviceBuffer& array) const {
  return std::span<const float>(array.floats(), array.floats() == nullptr ? 0 : size_);
}

SavedArrays Strategy::arrays_to_save(std::span<const float> weights, OptimizerState& gathered) const {
  const auto saved = [&](const DeviceBuffer& own, std::vector<float>& array) {
    return array.empty() ? context_.device.readable(whole(own), array) : array;
  };
  return {weights, saved(exp_avg_, gathered.exp_avg), saved(exp_avg_sq_, gathered.exp_avg_sq), gathered.sync};
}

OptimizerState Strategy::optimizer_state() const {
  const auto copy_of = [&](const DeviceBuffer& own) {
    std::vector<float> copy(whole(own).size());
    if (!copy.empty()) context_.device.download(own.floats(), copy);
    return copy;
  };
  return {copy_of(exp_avg_), copy_of(exp_avg_sq_)};
}

void Strategy::restore(OptimizerState state) {
  // Each array is freed once it is uploaded, so that resuming needs no more memory than training.
  context_.upload(std::exchange(state.exp_avg, {}), exp_avg_.floats());
  context_.upload(std::exchange(state.exp_avg_sq, {}), exp_avg_sq_.floats());
}

}  // namespace convoy
