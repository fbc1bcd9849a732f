#include "train/train.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "model/ingredients.h"
#include "model/run_files.h"
#include "run/metrics_report.h"
#include "run/shared_inputs.h"
#include "train/trainer.h"

namespace convoy {
namespace {

// At the default rate, a small network on a small table needs about this many.
constexpr int64_t kFewestUsefulSteps = 500;

void advise_on_fresh_weights(const TrainOptions& options, const Timetable& timetable) {
  if (options.model.weights || brings_weights(options.model.network)) return;
  if (!options.freeze.empty()) warn("without --init, the tensors that --freeze keeps are random");
  if (timetable.steps() >= kFewestUsefulSteps) return;
  const std::string more = options.steps
                               ? fmt::format("--steps {}", kFewestUsefulSteps)
                               : fmt::format("--epochs {}", ceil_div(kFewestUsefulSteps, timetable.steps_per_epoch()));
  note(fmt::format("this run has only {}, too few to learn much from scratch; try {} or more",
                   count_text(timetable.steps(), "step"), more));
}

void announce(const TrainingPlan& plan, const Model& model, const Device& device, const Placement& placement) {
  const Timetable& timetable = plan.timetable;
  const int64_t parameters = ParameterLayout(model.info.graph).count;
  const int64_t frozen = parameters - plan.trained_parameters();
  note(fmt::format("{}{} on {} of {} ({})", count_text(parameters, "parameter"),
                   frozen > 0 ? fmt::format(", {} of them frozen,", count_text(frozen)) : "",
                   count_text(plan.data.samples(), "sample"), plan.data.name(), plan.data.schema().describe()));
  note(fmt::format("{} of {} on {}: {} of {} each, {}", count_text(timetable.steps(), "step"),
                   count_text(timetable.batch_of(0).size(), "sample"), count_text(placement.hosts, "host"),
                   count_text(plan.rank_count, "rank"), count_text(placement.threads, "thread"), device.describe()));
}

/// What only the whole job knows.
struct JobTotals {
  int ranks = 1;
  int threads = 1;
  int64_t bytes_sent = 0;
  int64_t peak_bytes = 0;
  double seconds = 0;
};

Outcome describe_result(const TrainingResult& result, const TrainingPlan& plan, const Model& model, const Path& folder,
                        const JobTotals& job) {
  const Milestone& last = result.last;
  const int64_t samples = plan.timetable.samples_in(last.steps);
  const bool stopped_early = last.steps < plan.timetable.steps();
  const double rate = static_cast<double>(samples) / result.step_seconds;
  const std::string hash = hash_text(hash_weights(model.weights));
  std::vector<std::vector<std::string>> rows{{"trained", fmt::format("{} in {}, at {}", count_text(last.steps, "step"),
                                                                     seconds_text(job.seconds), rate_text(rate))},
                                             {"loss", fmt::format("{:#.4g}", last.loss)}};
  if (last.validation) rows.push_back({"validation", metrics_summary(*last.validation, plan.monitor)});
  if (stopped_early) {
    rows.push_back({"stopped early", fmt::format("{} did not improve in {}", kScoreNames.name(plan.monitor),
                                                 count_text(plan.patience.value(), "validation"))});
  }
  Json best;
  if (result.best_score) {
    rows.push_back({"best", fmt::format("{} ({} at step {})", (folder / kBestModelFile).string(),
                                        score_text(plan.monitor, result.best_score), count_text(result.best_steps))});
    best = {{"monitor", kScoreNames.name(plan.monitor)}, {"score", *result.best_score}, {"step", result.best_steps}};
  }
  rows.push_back({"model", fmt::format("{} (weights {})", (folder / kFinalModelFile).string(), hash)});
  return {
      table_text(rows, "l"),
      json_text({{"steps", last.steps},
                 {"samples", samples},
                 {"ranks", job.ranks},
                 {"threads", job.threads},
                 {"loss", last.loss},
                 {"val", last.validation ? metrics_json(*last.validation, model.info.preprocessing.targets) : Json()},
                 {"best", best},
                 {"stopped_early", stopped_early},
                 {"seconds", job.seconds},
                 {"samples_per_second", rate},
                 {"bytes_sent", job.bytes_sent},
                 {"peak_rss_mb", ceil_div(job.peak_bytes, 1 << 20)},
                 {"weights_hash", hash}})};
}

}  // namespace

Outcome train_model(const TrainOptions& options, const std::string& config, Communicator& ranks) {
  const Stopwatch run_time;
  const Dataset data = open_dataset_everywhere(ranks, options.data);
  std::optional<Dataset> val;
  if (!options.val.empty()) val = open_dataset_everywhere(ranks, options.val);
  Model model;
  on_root(ranks, [&] { model = build_model(options.model, data, HeadMismatch::MakeAnew); });
  broadcast_model(ranks, model);
  if (val) model.info.provenance.monitor = kScoreNames.name(options.monitor.value_or(Score::Loss));

  const Placement placement = find_placement(ranks, options.compute.threads);
  const std::unique_ptr<Device> device = make_device(options.compute.device);
  const std::unique_ptr<SyncStrategy> sync = make_allreduce_sync(ranks);
  const TrainingPlan plan = together(ranks, [&] {
    return TrainingPlan(options, model.info, data, val ? &*val : nullptr, ranks, placement,
                        sync->exchanges_gradients());
  });
  if (options.dry_run) return describe_training(plan, model.info, *device);

  std::optional<RunFolder> folder;
  std::optional<Recorder> recorder;
  std::optional<Trainer> trainer;
  together(ranks, [&] {
    check_memory(plan.memory_bytes(), placement);
    if (ranks.is_root())
      recorder.emplace(folder.emplace(options.output.value(), config, options.keep, options.force), plan.timetable,
                       plan.monitor, run_time);
    trainer.emplace(plan, model, *device, *sync, placement.has_own_cores, !options.no_shuffle);
  });
  announce(plan, model, *device, placement);
  advise_on_fresh_weights(options, plan.timetable);
  const TrainingResult result = trainer->train(ranks, recorder ? &*recorder : nullptr);
  if (val && !result.best_score) {
    warn(fmt::format("{} is undefined on {}, so no model is the best; choose another --monitor",
                     kScoreNames.name(plan.monitor), val->name()));
  }

  const JobTotals job{ranks.size(), placement.threads, std::ranges::max(all_values(ranks, sync->bytes_sent())),
                      std::ranges::max(all_values(ranks, peak_resident_bytes())), run_time.seconds()};
  return describe_result(result, plan, model, options.output.value(), job);
}

}  // namespace convoy
