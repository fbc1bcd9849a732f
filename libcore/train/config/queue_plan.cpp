#include "train/config/queue_plan.h"

#include <algorithm>
#include <limits>

#include "train/config/train_setup.h"

namespace convoy {
namespace {

// A window should take the device a millisecond or more, beside which the host's waiting and waking do not count.
constexpr int64_t kWindowFlops = 20'000'000'000;
constexpr int64_t kMostWindowSteps = 32;
constexpr int64_t kMostWindowBytes = int64_t{32} << 20;
constexpr int64_t kMostResidentBytes = int64_t{8} << 30;

// Activations may take half of what the model leaves. The rest is for the data, validation and the kernels' workspace.
constexpr int64_t kActivationShare = 2;
constexpr int64_t kResidentShare = 4;

int64_t spare_bytes(const TrainSetup& setup, int64_t own_bytes) {
  return own_bytes - setup.state_bytes() - worker_memory_bytes(setup.program, {.lanes = 0}, 1);
}

}  // namespace

int64_t affordable_micro_batch(const TrainSetup& setup, int64_t own_bytes) {
  int64_t widest = 1;
  for (const ProgramTensor& tensor : setup.program.tensors) {
    if (tensor.space == Space::Arena) widest = std::max(widest, tensor.place.size());
  }
  const int64_t by_memory = spare_bytes(setup, own_bytes) / kActivationShare / (4 * setup.program.arena_values);
  // GPU kernels count in 32 bits, and some work on a padded copy.
  const int64_t by_count = std::numeric_limits<int32_t>::max() / 2 / widest;
  return std::max<int64_t>(1, std::min(by_memory, by_count));
}

QueuePlan plan_queue(const TrainSetup& setup, int64_t own_bytes, bool may_be_resident, bool records) {
  const Timetable& timetable = setup.timetable;
  QueuePlan queue{.records = records};
  for (const int64_t step : {int64_t{0}, timetable.steps_per_epoch() - 1}) {
    int64_t samples = 0;
    for (int64_t accum_step = 0; accum_step < setup.batch_split.accum_steps; ++accum_step)
      samples += setup.share_of(step, accum_step).size();
    queue.step_samples = std::max(queue.step_samples, samples);
  }
  const int64_t sample_bytes = 4 * (setup.encoder.input_values() + setup.encoder.target_values());
  // Every rank would read all of it, which pays only if it will use as many samples.
  queue.is_resident = may_be_resident && timetable.samples() / setup.rank_count >= setup.data.samples() &&
                      setup.data.samples() <=
                          std::min(kMostResidentBytes, spare_bytes(setup, own_bytes) / kResidentShare) / sample_bytes;
  const int64_t share = ceil_div(timetable.batch_of(0).size(), setup.rank_count);
  const int64_t by_work = kWindowFlops / share / std::max<int64_t>(1, setup.program.flops());
  const int64_t by_bytes = kMostWindowBytes / share / sample_bytes;
  queue.window_steps = std::clamp<int64_t>(std::min(by_work, by_bytes), 1, kMostWindowSteps);
  return queue;
}

}  // namespace convoy
