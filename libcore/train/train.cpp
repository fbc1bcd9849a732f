#include "train/train.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/console.h"
#include "base/machine.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "sync/device_links.h"
#include "train/announcement.h"
#include "train/dry_run.h"
#include "train/job_setup.h"
#include "train/memory_needs.h"
#include "train/replication.h"
#include "train/resumption.h"
#include "train/sparse_plan.h"
#include "train/trainer.h"

namespace convoy {
namespace {

/// Collective.
void check_profiling(const TrainOptions& options, const ChosenDevice& chosen, Communicator& ranks) {
  together(ranks, [&] {
    if (!options.profile || !chosen.is_accelerator()) return;
    throw usage_error("--profile cannot time the ops of a GPU, whose step is one graph",
                      "add --device cpu, or run without --profile under NVIDIA's Nsight Systems (nsys profile)");
  });
}

EarlierRun fate_of_earlier_run(const TrainOptions& options) {
  if (options.resume) return EarlierRun::Resume;
  return options.force ? EarlierRun::Replace : EarlierRun::Refuse;
}

/// Collective.
JobTotals total_job(const Trainer& trainer, const JobSetup& setup, double earlier_seconds, const Stopwatch& job_time,
                    Communicator& ranks) {
  return {.ranks = ranks.size(),
          .threads = setup.placement.threads,
          .bytes_sent = std::ranges::max(all_values(ranks, trainer.bytes_sent())),
          .peak_bytes = std::ranges::max(all_values(ranks, peak_resident_bytes())),
          .seconds = earlier_seconds + job_time.seconds(),
          .device = setup.chosen.kind,
          .waiting_share = std::ranges::max(all_values(ranks, trainer.waiting_share()))};
}

}  // namespace

TrainOutcome train_model(const TrainOptions& options, const std::string& config, Communicator& ranks) {
  const Stopwatch job_time;
  JobSetup setup(options, ranks);
  Model& model = setup.model;
  const Placement& placement = setup.placement;
  const ChosenDevice& chosen = setup.chosen;
  const Dataset* val = setup.val ? &*setup.val : nullptr;
  check_profiling(options, chosen, ranks);
  const Device& device = *chosen.device;
  const TrainingPlan plan =
      together(ranks, [&] { return TrainingPlan(options, model.info, setup.data, val, ranks, placement, chosen); });
  const RunIdentity identity = together(ranks, [&] { return identify_run(options, plan, model, chosen.kind); });
  require_same_run(identity, plan, ranks);
  if (options.dry_run) {
    announce_sparse_path(plan, options, device);
    return {describe_training(plan, model.info, device)};
  }

  std::optional<RunFolder> folder;
  together(ranks, [&] {
    chosen.check_room(device_bytes(plan), host_bytes(plan), placement);
    if (ranks.is_root())
      folder.emplace(options.output.value(), config, identity, options.keep, fate_of_earlier_run(options));
  });
  Start start = find_start(identity, plan, folder ? &*folder : nullptr, model, ranks);
  if (start.is_finished) return {start.info.results.value_or(Outcome())};

  const std::unique_ptr<DeviceLink> link =
      plan.queue && ranks.size() > 1 ? open_device_link(*device.accelerator(), ranks) : nullptr;
  const MakeReplica make_replica = open_replication(plan, link.get(), ranks);
  std::optional<Recorder> recorder;
  std::optional<Trainer> trainer;
  const bool resumes = start.info.state.steps > 0;
  together(ranks, [&] {
    trainer.emplace(plan, model, device, make_replica, placement, !options.no_shuffle);
    if (resumes) trainer->restore(start.info.state, std::exchange(start.optimizer, {}));
  });
  on_root(ranks, [&] {
    if (resumes) folder->reopen(start.info.metrics_bytes);
    recorder.emplace(*folder, plan.timetable, plan.monitor, start.info, job_time);
  });
  announce_run(plan, model, device, link.get(), placement);
  announce_sparse_path(plan, options, device);
  if (!resumes) advise_on_fresh_weights(options, plan.timetable);
  if (options.profile) trainer->start_profile();
  Recorder* const own_recorder = recorder ? &*recorder : nullptr;
  const TrainingResult result = trainer->train(ranks, own_recorder, job_time);
  const bool has_finished = result.last.is_last;
  if (val != nullptr && has_finished && !result.state.best.value) {
    warn(fmt::format("{} is undefined on {}, so no model is the best; choose another --monitor",
                     kScoreNames.name(plan.monitor), val->name()));
  }

  const JobTotals job = total_job(*trainer, setup, start.info.seconds, job_time, ranks);
  const Outcome outcome = describe_result(result, plan, model.info, trainer->weights(), options.output.value(), job);
  trainer->commit(ranks, own_recorder, has_finished ? std::optional(outcome) : std::nullopt);
  return {options.profile ? with_profile(outcome, trainer->profile(), plan.plan.calls) : outcome, !has_finished};
}

}  // namespace convoy
