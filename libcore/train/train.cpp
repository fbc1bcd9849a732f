#include "train/train.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/console.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"

#include "model/ingredients.h"
#include "model/run_files.h"
#include "run/metrics_report.h"

#include "sync/device_links.h"
#include "train/job_setup.h"
#include "train/resumption.h"
#include "train/sparse_plan.h"
#include "train/trainer.h"

namespace convoy {
namespace {

// At the default rate, a small network on a small table needs about this many.
constexpr int64_t kFewestUsefulSteps = 500;

void advise_on_fresh_weights(const TrainOptions& options, const Timetable& timetable) {
  if (options.model.weights || brings_weights(options.model.network)) return;
  if (!options.freeze.empty()) warn("without --init, the tensors that --freeze keeps are random");
  if (timetable.steps() >= kFewestUsefulSteps || options.round) return;
  const std::string more = options.steps
                               ? fmt::format("--steps {}", kFewestUsefulSteps)
                               : fmt::format("--epochs {}", ceil_div(kFewestUsefulSteps, timetable.steps_per_epoch()));
  note(fmt::format("this run has only {}, too few to learn much from scratch; try {} or more",
                   count_text(timetable.steps(), "step"), more));
}

/// As in "2 hosts (node1, node2)".
std::string hosts_text(const std::vector<std::string>& hosts) {
  return fmt::format("{} ({})", count_text(std::ssize(hosts), "host"), list_text(hosts));
}

std::string strategy_text(const TrainingPlan& plan) {
  const SyncSettings& sync = plan.sync;
  const std::string as = sync.compression.is_lossy() ? ", compressed by " + sync.compression.text() : "";
  switch (sync.kind) {
    case SyncKind::Average:
      return fmt::format("the ranks average their weights every {}{}{}", count_text(sync.every, "step"), as,
                         sync.exact_steps > 0 ? ", after " + count_text(sync.exact_steps, "exact step") : "");
    case SyncKind::Async:
      return fmt::format("each step goes whole to a free rank, whose weights may lack {}",
                         count_text(plan.rank_count > 1 ? sync.staleness : 0, "earlier step"));
    case SyncKind::Hogwild: return "each step goes whole to a free thread, which updates the weights without locks";
    default: return "the ranks sum their gradients" + as;
  }
}

void announce(const TrainingPlan& plan, const Model& model, const Device& device, const DeviceLink* link,
              const Placement& placement) {
  const Timetable& timetable = plan.timetable;
  const int64_t parameters = ParameterLayout(model.info.graph).count;
  const int64_t frozen = parameters - plan.trained_parameters();
  note(fmt::format("{}{} on {} of {} ({})", count_text(parameters, "parameter"),
                   frozen > 0 ? fmt::format(", {} of them frozen,", count_text(frozen)) : "",
                   count_text(plan.data.samples(), "sample"), plan.data.name(), plan.data.schema().describe()));
  const int64_t batch_size = timetable.batch_of(0).size();
  const std::string share = plan.rank_count > 1 && !plan.sync.deals_steps()
                                ? fmt::format(", up to {} for each rank,", ceil_div(batch_size, plan.rank_count))
                                : "";
  note(fmt::format("{} of {}{} on {}: {} of {} each, {}{}",
                   count_text(timetable.steps() - timetable.first_step(), "step"), count_text(batch_size, "sample"),
                   share, hosts_text(placement.hosts), count_text(plan.rank_count, "rank"),
                   count_text(placement.threads, "thread"), device.describe(),
                   link == nullptr ? "" : fmt::format(", joined by {}", link->describe())));
  if (timetable.positions().size() < plan.data.samples())
    note(fmt::format("its part has {} of each epoch", count_text(timetable.positions().size(), "sample")));
  if (timetable.first_step() > 0 || timetable.steps() < timetable.scheduled_steps()) {
    note(fmt::format("its round has steps {} to {} of {}", count_text(timetable.first_step() + 1),
                     count_text(timetable.steps()), count_text(timetable.scheduled_steps())));
  }
  if (plan.sync.is_local() || plan.sync.compression.is_lossy()) note(strategy_text(plan));
  if (!plan.is_reproducible()) return;
  const Leaves leaves = plan.rounds.leaves({0, batch_size});
  const bool has_gpus = device.accelerator() != nullptr;
  if (leaves.count() >= int64_t{plan.rank_count} * (has_gpus ? 1 : placement.threads)) return;
  const int64_t size = std::min(leaves.size, leaves.positions({0, 1}).size());
  warn(
      fmt::format("with --reproducible a step has work for only {}; a larger --batch-size{} would use more, and give "
                  "other bits",
                  count_text(leaves.count(), has_gpus ? "GPU" : "thread"),
                  size > 1 ? fmt::format(" or a --micro-batch below {}", size) : ""));
}

/// What only the whole job knows.
struct JobTotals {
  int ranks = 1;
  int threads = 1;
  int64_t bytes_sent = 0;
  int64_t peak_bytes = 0;
  double seconds = 0;
  DeviceKind device = DeviceKind::Cpu;
  double waiting_share = 0;
};

Outcome describe_result(const TrainingResult& result, const TrainingPlan& plan, const ModelInfo& model,
                        std::span<const float> weights, const Path& folder, const JobTotals& job) {
  const Milestone& last = result.last;
  const int64_t samples = plan.timetable.samples_in(last.steps);
  const bool stopped_early = last.is_last && last.steps < plan.timetable.steps();
  const double rate = static_cast<double>(samples) / result.state.step_seconds;
  const std::string hash = hash_text(hash_weights(weights));
  std::vector<std::vector<std::string>> rows{
      {"trained", fmt::format("{} in {}, at {}", count_text(last.steps - plan.timetable.first_step(), "step"),
                              seconds_text(job.seconds), rate_text(rate))},
      {"loss", fmt::format("{:#.4g}", last.loss)}};
  if (last.validation) rows.push_back({"validation", metrics_summary(*last.validation, plan.monitor)});
  if (stopped_early) {
    rows.push_back({"stopped early", fmt::format("{} did not improve in {}", kScoreNames.name(plan.monitor),
                                                 count_text(plan.patience.value(), "validation"))});
  }
  if (const int64_t skipped = result.state.scale.skipped_steps; skipped > 0)
    rows.push_back({"skipped", fmt::format("{}, whose gradient overflowed f16", count_text(skipped, "step"))});
  Json best;
  if (const BestScore::State& top = result.state.best; top.value) {
    rows.push_back({"best", fmt::format("{} ({} at step {})", (folder / kBestModelFile).string(),
                                        score_text(plan.monitor, top.value), count_text(top.steps))});
    best = {{"monitor", kScoreNames.name(plan.monitor)}, {"score", *top.value}, {"step", top.steps}};
  }
  if (!last.is_last)
    rows.push_back({"stopped", fmt::format("with {} to go; --resume goes on",
                                           count_text(plan.timetable.steps() - last.steps, "step"))});
  rows.push_back(
      {last.is_last ? "model" : "checkpoint",
       fmt::format("{} (weights {})", (folder / (last.is_last ? kFinalModelFile : kCheckpointFile)).string(), hash)});
  return {table_text(rows, "l"),
          json_text({{"steps", last.steps},
                     {"samples", samples},
                     {"ranks", job.ranks},
                     {"threads", job.threads},
                     {"device", kDeviceNames.name(job.device)},
                     {"precision", kPrecisionNames.name(plan.precision)},
                     {"skipped_steps", result.state.scale.skipped_steps},
                     {"loss", last.loss},
                     {"val", last.validation ? metrics_json(*last.validation, model.preprocessing.targets) : Json()},
                     {"best", best},
                     {"stopped_early", stopped_early},
                     {"finished", last.is_last},
                     {"seconds", job.seconds},
                     {"samples_per_second", rate},
                     {"sync", kSyncNames.name(plan.sync.kind)},
                     {"compress", plan.sync.compression.text()},
                     {"bytes_sent", job.bytes_sent},
                     {"waiting_share", plan.queue ? Json() : Json(job.waiting_share)},
                     {"peak_rss_mb", ceil_div(job.peak_bytes, 1 << 20)},
                     {"weights_hash", hash}})};
}

/// Collective.
void require_same_run(RunIdentity identity, const TrainingPlan& plan, Communicator& ranks) {
  // First those that decide which others there are.
  require_same_options({{"--sync", identity.at("--sync")}}, ranks);
  identity.erase("initial_weights");  // which only rank 0 reads
  identity["--epochs or --steps"] = count_text(plan.timetable.steps(), "step");
  if (plan.queue) identity["--disable cuda-graph"] = plan.queue->records ? "off" : "on";
  if (plan.sync.kind == SyncKind::Async) identity["--staleness"] = std::to_string(plan.sync.staleness);
  if (plan.sync.is_local()) identity["--keep"] = plan.keeps_epochs ? "some" : "0";
  identity["--pause-after"] = std::to_string(plan.pause_after.value_or(0));
  identity.insert({{"--part", "1/1"}, {"--round", "1/1"}});
  identity["--disable sparse"] =
      plan.plan.stem ? fmt::format("{} sparse layers", plan.plan.stem->layers.size()) : "dense";
  identity.try_emplace("--sparse-updates", "false");
  identity.try_emplace("--micro-batch", count_text(plan.rounds.rounds, "round") + " a step");
  require_same_options(identity, ranks);
}

/// Collective. Opens the channels that the plan's kind of replica needs. `link` is null but between accelerators'
/// queues.
MakeReplica open_replication(const TrainingPlan& plan, DeviceLink* link, Communicator& ranks) {
  const SyncKind kind = plan.sync.kind;
  if (plan.queue) return [&plan, link](Workshop& workshop) { return make_queued_replica(workshop, plan, link); };
  if (kind == SyncKind::Hogwild) return [&plan](Workshop& workshop) { return make_hogwild_replica(workshop, plan); };
  together(ranks, [&] {
    if (!plan.sync.is_local() || ranks.serves_threads()) return;
    throw Error(fmt::format("--sync {} needs an MPI that serves several threads at once", kSyncNames.name(kind)),
                "use one with MPI_THREAD_MULTIPLE, or --sync allreduce");
  });
  if (kind == SyncKind::Average) return open_averaging(plan, ranks);
  if (kind == SyncKind::Async && ranks.size() > 1) return open_parameter_server(plan, ranks);
  const std::shared_ptr sync = make_allreduce_sync(ranks, plan.sync, plan.gradient_layout,
                                                   plan.is_reproducible() ? std::vector<Range>() : plan.buckets());
  return [&plan, sync](Workshop& workshop) { return make_host_replica(workshop, plan, *sync); };
}

/// Collective.
void check_profiling(const TrainOptions& options, const ChosenDevice& chosen, Communicator& ranks) {
  together(ranks, [&] {
    if (!options.profile || !chosen.is_accelerator()) return;
    throw usage_error("--profile cannot time the ops of a GPU, whose step is one graph",
                      "add --device cpu, or run without --profile under NVIDIA's Nsight Systems (nsys profile)");
  });
}

Outcome add_profile(const Outcome& results, const Profile& profile, const Plan& plan) {
  if (profile.times.steps == 0) warn("--profile leaves out the first step, and there was no other; take more --steps");
  return with_profile(results, profile, plan.calls);
}

EarlierRun fate_of_earlier_run(const TrainOptions& options) {
  if (options.resume) return EarlierRun::Resume;
  return options.force ? EarlierRun::Replace : EarlierRun::Refuse;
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
  if (options.dry_run) announce_sparse_path(plan, options, device);
  if (options.dry_run) return {describe_training(plan, model.info, device)};

  std::optional<RunFolder> folder;
  together(ranks, [&] {
    chosen.check_room(plan.device_bytes(), plan.host_bytes(), placement);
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
  announce(plan, model, device, link.get(), placement);
  announce_sparse_path(plan, options, device);
  advise_on_staleness(plan.sync, plan.rule, plan.rank_count);
  if (!resumes) advise_on_fresh_weights(options, plan.timetable);
  if (options.profile) trainer->start_profile();
  Recorder* const own_recorder = recorder ? &*recorder : nullptr;
  const TrainingResult result = trainer->train(ranks, own_recorder, job_time);
  const bool has_finished = result.last.is_last;
  if (val != nullptr && has_finished && !result.state.best.value) {
    warn(fmt::format("{} is undefined on {}, so no model is the best; choose another --monitor",
                     kScoreNames.name(plan.monitor), val->name()));
  }

  const JobTotals job{ranks.size(),
                      placement.threads,
                      std::ranges::max(all_values(ranks, trainer->bytes_sent())),
                      std::ranges::max(all_values(ranks, peak_resident_bytes())),
                      start.info.seconds + job_time.seconds(),
                      chosen.kind,
                      std::ranges::max(all_values(ranks, trainer->waiting_share()))};
  const Outcome outcome = describe_result(result, plan, model.info, trainer->weights(), options.output.value(), job);
  trainer->commit(ranks, own_recorder, has_finished ? std::optional(outcome) : std::nullopt);
  return {options.profile ? add_profile(outcome, trainer->profile(), plan.plan) : outcome, !has_finished};
}

}  // namespace convoy
