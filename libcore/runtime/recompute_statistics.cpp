#include "runtime/recompute_statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/io/progress.h"
#include "base/os/machine.h"
#include "comm/threads/thread_communicator.h"
#include "runtime/device_choice.h"
#include "runtime/executor.h"
#include "runtime/norm_pool.h"

namespace convoy {

void recompute_statistics(Model& model, const Dataset& data, const ComputeOptions& options) {
  const ChosenDevice chosen = choose_device(options, *make_solo_communicator(), {});
  const Device& device = *chosen.device;
  PlanOptions plan_options = options.plan_options(device);
  plan_options.measures_norms = true;
  const Plan plan = make_plan(model.info.graph, model.info.loss, plan_options);
  if (plan.norms.empty()) return;
  if (data.samples() < 2) throw Error(fmt::format("{} has too few samples for statistics", data.name()));

  const Range all{0, data.samples()};
  const WorkSplit workers = chosen.workers(options.threads.value_or(usable_cores()), all.size(), 0);
  const BatchSplit rounds = split_batch(plan, {all.size(), 1, workers.workers, options.micro_batch});
  const std::vector<int64_t> shares = rounds.share_sizes({all.size()}, 0);
  const WorkSplit split = cut_micro_batches(workers, shares.back(), options.micro_batch);
  chosen.check_room(worker_memory_bytes(plan, split) + 4 * std::ssize(model.weights), 4 * std::ssize(model.weights),
                    {});

  Workshop workshop(device, split, {.has_own_cores = false, .cores = usable_cores()}, model.weights);
  Executor executor(workshop, plan, split, split.sample_counts(shares));
  NormPool pool(plan, rounds, nullptr);
  Loader loader(data, SampleEncoder(model.info.preprocessing, data), split.largest_round(), workshop.crew());
  loader.start(SampleOrder(data.blocks(), 0, 0), rounds.rounds,
               [=](int64_t round) { return rounds.round_of(all, round); });
  Progress progress("measuring batch norms", all.size());
  for (int64_t round = 0; round < rounds.rounds; ++round) {
    const Batch& batch = loader.next();
    pool.start_round(all, round, batch.positions);
    executor.start_round(batch);
    for (const Segment& segment : plan.segments) {
      executor.run(segment, {});
      if (segment.pooling) pool.pool(*segment.pooling, executor.statistics());
    }
    progress.advance(batch.positions.size());
  }
  pool.update_running(device, workshop.weights.floats(), true);
  device.download(workshop.weights.floats(), model.weights);
  if (!std::ranges::all_of(model.weights, [](float weight) { return std::isfinite(weight); }))
    throw Error(fmt::format("the statistics on {} are not finite", data.name()), "use data like the training data");
  for (const NormLayer& norm : plan.norms) model.info.batches_tracked[norm.layer] = NormGroups{all}.count();
}

}  // namespace convoy
