#include "forecast/step_timing.h"

#include <algorithm>
#include <cmath>

#include "base/stopwatch.h"
#include "comm/threads/thread_communicator.h"
#include "train/config/memory_needs.h"
#include "train/step/compression/compressor.h"
#include "train/strategies/strategy.h"

namespace convoy {
namespace {

constexpr double kSecondsToWarm = 0.1;
constexpr double kSecondsToTime = 1;

class NullCommunicator final : public DeviceCommunicator {
 public:
  std::string describe() const override { return "nothing"; }
  bool can_be_recorded() const override { return true; }
  void allreduce_sum(const float* /*values*/, float* /*sums*/, int64_t /*count*/) override {}
  void allreduce_sum(double* /*values*/, int64_t /*count*/) override {}
};

/// Exchanges nothing, but updates no more than a rank of the job would.
class UnconnectedReducer final : public GradientReducer {
 public:
  explicit UnconnectedReducer(const TrainSetup& setup) : setup_(setup) {}

  std::optional<std::vector<Range>> slices_of(int rank) const override {
    if (!setup_.divides_update) return std::nullopt;
    return std::vector{
        Range{0, setup_.program.gradient_values}.part(rank, setup_.rank_count, TreeAllreduce::kSliceGrain)};
  }

 private:
  const TrainSetup& setup_;
};

/// Trains on the first epoch's full batches, over and over.
class StepLoop {
 public:
  StepLoop(const TrainSetup& setup, Strategy& strategy)
      : setup_(setup),
        strategy_(strategy),
        order_(setup.data.blocks(), 0, 0,
               EpochBatches{setup.timetable.positions(), setup.timetable.batch_of(0).size()}),
        steps_(setup.timetable.positions().size() / setup.timetable.batch_of(0).size()) {}

  /// Returns the seconds of each step. Steps that are in flight together give one entry, their mean.
  std::vector<double> run(double seconds, size_t least_laps) {
    std::vector<double> laps;
    for (const Stopwatch time; laps.size() < least_laps || time.seconds() < seconds;) {
      const Stopwatch lap;
      if (next_ == 0) strategy_.start_epoch(order_, {0, steps_}, {});
      const int64_t count = std::min(strategy_.depth(), steps_ - next_);
      for (int64_t step = next_; step < next_ + count; ++step) strategy_.begin_step(step, {}, setup_.rule_at(0), {});
      for (int64_t step = 0; step < count; ++step) {
        if (const StepResult result = strategy_.finish_step(); result.failure) std::rethrow_exception(result.failure);
      }
      next_ = (next_ + count) % steps_;
      laps.push_back(lap.seconds() / static_cast<double>(count));
    }
    return laps;
  }

 private:
  const TrainSetup& setup_;
  Strategy& strategy_;
  SampleOrder order_;
  int64_t steps_;
  int64_t next_ = 0;
};

}  // namespace

std::vector<double> time_steps(const TrainSetup& setup, const JobResources& resources) {
  resources.chosen.check_room(device_bytes(setup), host_bytes(setup), resources.placement);
  ExecutionContext context(*resources.chosen.device, setup.split, resources.placement, resources.model.weights);
  NullCommunicator link;
  UnconnectedReducer alone(setup);
  const std::unique_ptr<Strategy> strategy =
      setup.queue ? make_queued_strategy(context, setup, &link) : make_host_strategy(context, setup, alone);
  strategy->set_scale({});
  StepLoop loop(setup, *strategy);
  loop.run(kSecondsToWarm, 1);
  return loop.run(kSecondsToTime, 2);
}

double expected_slowest(std::vector<double> seconds, int ranks) {
  std::ranges::sort(seconds);
  const auto chance_that_all_are_among = [&](size_t count) {
    return std::pow(static_cast<double>(count) / static_cast<double>(seconds.size()), ranks);
  };
  double mean = 0;
  for (size_t i = 0; i < seconds.size(); ++i)
    mean += seconds[i] * (chance_that_all_are_among(i + 1) - chance_that_all_are_among(i));
  return mean;
}

double time_compression(const TrainSetup& setup, const Compression& compression) {
  if (!compression.is_lossy()) return 0;
  const GradientLayout& layout = setup.gradient_layout;
  const std::unique_ptr<Communicator> solo = make_solo_communicator();
  Compressor compressor(*solo, {.compression = compression}, layout, false);
  std::vector<float> array(layout.size);
  double least = HUGE_VAL;
  for (int turn = 0; turn < 3; ++turn) {
    for (size_t i = 0; i < array.size(); ++i) array[i] = static_cast<float>(RandomKey(turn).uniform(i));
    const Stopwatch time;
    compressor.sum(array.data(), {0, layout.size});
    least = std::min(least, time.seconds());
  }
  return least;
}

}  // namespace convoy
