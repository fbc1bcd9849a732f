#include "runtime/recompute_statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/io/progress.h"
#include "base/os/machine.h"
#include "comm/threads/thread_communicator.h"
#include "model/text_fit.h"
#include "runtime/device_choice.h"
#include "runtime/executor.h"
#include "runtime/sync_batch_norm.h"

namespace convoy {

void recompute_statistics(Model& model, const Dataset& data, const ComputeOptions& options) {
  model.info = fit_to_texts(std::move(model.info), data);
  const std::shared_ptr<const Dataset> view = view_for_model(data, model.info.preprocessing, Cover::Random);
  const ChosenDevice chosen = choose_device(options, *make_solo_communicator(), {});
  const Device& device = *chosen.device;
  PlanOptions plan_options = options.plan_options(device);
  plan_options.measures_norms = true;
  const Program program = make_program(model.info.graph, loss_on(data, model.info), plan_options);
  if (program.norms.empty()) return;
  if (view->samples() < 2) throw Error(fmt::format("{} has too few samples for statistics", data.name()));

  const Range all{0, view->samples()};
  const WorkSplit workers = chosen.workers(options.threads.value_or(usable_cores()), kDefaultNormGroup);
  const int64_t at_once = workers.workers * options.micro_batch.value_or(preferred_micro_batch(program));
  const BatchSplit accum_steps = split_batch(program, {.batch_sizes = {all.size()}, .samples_at_once = at_once});
  const WorkSplit split = hold_shares(workers, accum_steps, {all.size()}, 0,
                                      chosen.is_accelerator() ? Lanes::WholeShare : Lanes::Shared, options.micro_batch);
  chosen.check_room(worker_memory_bytes(program, split) + 4 * std::ssize(model.weights), 4 * std::ssize(model.weights),
                    {});

  ExecutionContext context(device, split, {.has_own_cores = false, .cores = usable_cores()}, model.weights);
  Executor executor(context, program, split);
  SyncBatchNorm norms(context, program, accum_steps, 0, nullptr);
  Loader loader(*view, SampleEncoder(model.info.preprocessing, *view), split.samples_at_once(), context.pool_ref());
  loader.start(SampleOrder(view->blocks(), 0, 0), accum_steps.accum_steps,
               [=](int64_t accum_step) { return accum_steps.share_of(all, accum_step, 0); });
  Progress progress("measuring batch norms", all.size());
  for (int64_t accum_step = 0; accum_step < accum_steps.accum_steps; ++accum_step) {
    const Batch& batch = loader.next();
    norms.start_accum_step(all, accum_step);
    executor.start_accum_step(batch.positions, std::array<int64_t, 2>{0, batch.positions.size()}, &batch);
    for (size_t group = 0; group < program.groups.size(); ++group) {
      executor.run(group, {});
      if (const auto& sync = program.groups[group].norm_sync) norms.sync(*sync, executor.statistics(*sync));
    }
    norms.finish_accum_step();
    progress.advance(batch.positions.size());
  }
  norms.update_running(true);
  device.download(context.weights.floats(), model.weights);
  if (!std::ranges::all_of(model.weights, [](float weight) { return std::isfinite(weight); }))
    throw Error(fmt::format("the statistics on {} are not finite", data.name()), "use data like the training data");
  for (const NormLayer& norm : program.norms) model.info.batches_tracked[norm.layer] = NormGroups{all}.count();
}

}  // namespace convoy
