#include "train/config/work_sharing.h"

#include <fmt/format.h>

#include <algorithm>

#include <limits>
#include "base/error.h"
#include "base/text.h"
#include "data/image/augmentation.h"
#include "train/config/train_setup.h"

namespace convoy {
namespace {

// A window should take the device a millisecond or more, so that the host's waiting and waking are negligible.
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

/// The most samples that an accelerator with `own_bytes` free should take at once. It is at least 1.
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

/// Needs the setup's `batch_split`. Augmented samples differ in every epoch, so they cannot be resident.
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
  // Every rank would read the whole data set, which pays only if the rank trains on at least as many samples.
  queue.is_resident = may_be_resident && timetable.samples() / setup.rank_count >= setup.data.samples() &&
                      setup.data.samples() <=
                          std::min(kMostResidentBytes, spare_bytes(setup, own_bytes) / kResidentShare) / sample_bytes;
  const int64_t share = ceil_div(timetable.batch_of(0).size(), setup.rank_count);
  const int64_t by_work = kWindowFlops / share / std::max<int64_t>(1, setup.program.flops());
  const int64_t by_bytes = kMostWindowBytes / share / sample_bytes;
  queue.window_steps = std::clamp<int64_t>(std::min(by_work, by_bytes), 1, kMostWindowSteps);
  return queue;
}

void check_parts(const std::string& strategy, int64_t batch_size, int parts) {
  if (batch_size >= parts) return;
  throw usage_error(
      fmt::format("with --sync {} each of the {} ranks needs samples, and a batch has {}", strategy, parts, batch_size),
      "raise --batch-size, which is over all ranks");
}

void check_norms(const Program& program, int64_t batch_size, int parts) {
  for (const NormLayer& norm : program.norms) {
    if (batch_size * norm.pixels > 1) continue;
    throw usage_error(
        fmt::format("batch norm {} would have one value of each channel to take statistics of", in_quotes(norm.layer)),
        fmt::format("use a --batch-size of {} or more, or --freeze it", 2 * parts));
  }
}

void share_freely(TrainSetup& setup, SplitRequest request, const Placement& placement) {
  const auto workers_of = [&](int threads) {
    return choose_workers(threads, ceil_div(request.batch_size, request.ranks), setup.program.gradient_values);
  };
  request.workers = workers_of(placement.fewest_threads).workers;
  setup.batch_split = split_batch(setup.program, request);
  const int64_t largest_share = setup.batch_split.share_sizes(setup.batch_sizes(), setup.rank_in_batch()).back();
  setup.split = cut_micro_batches(workers_of(placement.threads), largest_share, request.micro_batch);
}

void share_by_steps(TrainSetup& setup, const SplitRequest& request, const Placement& placement) {
  setup.batch_split = split_batch(setup.program, request);
  setup.split =
      cut_micro_batches({}, setup.batch_split.share_sizes(setup.batch_sizes(), 0).back(), request.micro_batch);
  setup.split.workers = placement.threads;
}

void share_among_accelerators(TrainSetup& setup, SplitRequest request, const TrainOptions& options, int64_t own_bytes) {
  request.micro_batch = request.micro_batch.value_or(affordable_micro_batch(setup, own_bytes));
  setup.batch_split = split_batch(setup.program, request);
  // An accumulation step is one micro-batch, since a batch norm group's samples are in memory together anyway.
  setup.split = cut_micro_batches({}, setup.batch_split.share_sizes(setup.batch_sizes(), setup.rank_in_batch()).back(),
                                  std::nullopt);

  // With an inexact sum the host has work between steps, so it drives each step and nothing is queued.
  if (!setup.sums_exactly()) return;
  const bool is_augmented = parse_augmentation(options.augment.value_or("none")).any();
  setup.queue = plan_queue(setup, own_bytes, !is_augmented && options.compute.allows(Optimization::ResidentData),
                           options.compute.allows(Optimization::CudaGraph));
}

void share_by_leaves(TrainSetup& setup, SplitRequest request, const Placement& placement) {
  request.workers = placement.fewest_threads;
  setup.batch_split = split_into_leaves(setup.program, request);
  const int64_t workers = std::min<int64_t>(placement.threads, setup.batch_split.leaves_at_once);
  setup.split = {static_cast<int>(workers), 1, setup.sample_counts().back(),
                 ceil_div(setup.batch_split.leaves_at_once, workers)};
}

}  // namespace

void share_work(TrainSetup& setup, const TrainOptions& options, const Placement& placement,
                const ChosenDevice& chosen) {
  const int64_t batch_size = setup.timetable.batch_of(0).size();
  const int parts = setup.strategy.parallelism == Parallelism::PartOfBatch ? setup.rank_count : 1;
  check_parts(setup.strategy.name, batch_size, parts);
  check_norms(setup.program, batch_size / parts, parts);
  const SplitRequest request{ceil_div(batch_size, parts), setup.strategy.is_local() ? 1 : setup.rank_count, 1,
                             options.compute.micro_batch, options.norm_group};
  if (options.reproducible) {
    share_by_leaves(setup, request, chosen.is_accelerator() ? Placement() : placement);
  } else if (chosen.is_accelerator()) {
    share_among_accelerators(setup, request, options, chosen.own_bytes);
  } else if (setup.strategy.parallelism == Parallelism::StepPerThread) {
    share_by_steps(setup, request, placement);
  } else {
    share_freely(setup, request, placement);
  }
}

}  // namespace convoy
