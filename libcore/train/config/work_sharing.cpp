#include "train/config/work_sharing.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "data/image/augmentation.h"
#include "train/config/train_setup.h"
#include "train/step/gradient_reducer.h"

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

// 4 MB: large enough that a message's latency does not count.
constexpr int64_t kBucketValues = int64_t{1} << 20;
// Between hosts a bucket's exchange overlaps the backward pass, so it should begin early.
constexpr int64_t kBucketValuesBetweenHosts = int64_t{1} << 17;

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
  queue.is_resident = may_be_resident && !setup.data.patch_grid() &&
                      timetable.samples() / setup.rank_count >= setup.data.samples() &&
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

/// The samples that a rank should hold at once.
int64_t samples_at_once(const TrainSetup& setup, const TrainOptions& options, const Placement& placement,
                        const ChosenDevice& chosen) {
  const std::optional<int64_t> given = options.compute.micro_batch;
  if (setup.lanes == Lanes::ByLeaf) return setup.program.leaf;
  if (setup.lanes == Lanes::WholeShare) return given.value_or(affordable_micro_batch(setup, chosen.own_bytes));
  const int threads = setup.strategy.parallelism == Parallelism::StepPerThread ? 1 : placement.fewest_threads;
  if (given) return threads * *given;
  // Each doubling saves up to one gradient, so activations may take as much memory as that.
  return std::max(threads * preferred_micro_batch(setup.program),
                  setup.program.gradient_values / setup.program.sample_values());
}

Bucketing bucketing_of(const TrainSetup& setup) {
  if (setup.rank_count == 1 || setup.strategy.is_local()) return {};
  const SyncSettings& sync = setup.sync;
  Bucketing bucketing{sync.spans_hosts && setup.is_on_host ? kBucketValuesBetweenHosts : kBucketValues};
  if (setup.is_reproducible())
    bucketing.grain = TreeAllreduce::chunk_values(setup.program.gradient_values, setup.rank_count, sync.spans_hosts);
  bucketing.gathers = setup.divides_update;
  bucketing.overlaps_gather = setup.divides_update && sync.spans_hosts && sync.overlaps;
  return bucketing;
}

}  // namespace

void share_work(TrainSetup& setup, const TrainOptions& options, const Placement& placement,
                const ChosenDevice& chosen) {
  const int64_t batch_size = setup.timetable.batch_of(0).size();
  const int parts = setup.strategy.parallelism == Parallelism::PartOfBatch ? setup.rank_count : 1;
  check_parts(setup.strategy.name, batch_size, parts);
  check_norms(setup.program, batch_size / parts, parts);
  if (chosen.is_accelerator()) setup.lanes = options.reproducible ? Lanes::ByLeaf : Lanes::WholeShare;
  SplitRequest request{.leaf = setup.program.leaf,
                       .ranks = setup.strategy.is_local() ? 1 : setup.rank_count,
                       .samples_at_once = samples_at_once(setup, options, placement, chosen),
                       .norm_group = options.norm_group,
                       .is_ordered = setup.lanes != Lanes::WholeShare,
                       .is_limit = options.compute.micro_batch.has_value()};
  // Every rank plans for every rank's part, so that all have the same accumulation steps.
  for (const int64_t size : {batch_size, setup.timetable.batch_of(setup.timetable.steps_per_epoch() - 1).size()})
    request.batch_sizes.insert(request.batch_sizes.end(), {ceil_div(size, parts), size / parts});
  setup.batch_split = split_batch(setup.program, request);

  const bool has_own_steps = setup.strategy.parallelism == Parallelism::StepPerThread;
  const int64_t share = setup.batch_split.share_sizes(setup.batch_sizes(), setup.rank_in_batch()).back();
  setup.split = hold_shares(has_own_steps ? WorkSplit() : chosen.workers(placement.threads, share), setup.batch_split,
                            setup.batch_sizes(), setup.rank_in_batch(), setup.lanes, options.compute.micro_batch);
  if (has_own_steps) setup.split.workers = placement.threads;
  setup.divides_update = setup.sums_exactly() && setup.is_on_host && setup.rank_count > 1 &&
                         !setup.program.updates_rows() && setup.program.gradient_values > kMostValuesSummedWhole;
  setup.step_plan = plan_step(setup.program, setup.batch_split.accum_steps, bucketing_of(setup));

  // With an inexact or an ordered sum the host has work between steps, so it drives each step and nothing is queued.
  if (setup.lanes != Lanes::WholeShare || !setup.sums_exactly()) return;
  const bool is_augmented = parse_augmentation(options.augment.value_or("none")).any();
  setup.queue = plan_queue(setup, chosen.own_bytes, !is_augmented && options.compute.allows(Optimization::ResidentData),
                           options.compute.allows(Optimization::CudaGraph));
}

}  // namespace convoy
