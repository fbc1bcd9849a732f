#include "train/train.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "model_source/ingredients.h"
#include "runtime/device_communicator_choice.h"
#include "train/checkpoint/resumption.h"
#include "train/config/job_resources.h"
#include "train/config/memory_needs.h"
#include "train/config/sparse_plan.h"

#include "train/log/announcement.h"

#include "train/control/pacer.h"
#include "train/trainer.h"
#include "workdir/input_files.h"
#include "workdir/run_files.h"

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

/// Throws if --model or --init names one of the files that a new run would replace in its folder.
void protect_training_inputs(const TrainOptions& options) {
  std::vector<Path> outputs;
  std::vector<Path> runs = replaced_runs_in(*options.output);
  runs.push_back(*options.output);
  for (const Path& run : runs) std::ranges::copy(run_files_in(run), std::back_inserter(outputs));
  protect_inputs(outputs, {brings_weights(options.model.network) ? options.model.network : "",
                           options.model.weights.value_or("")});
}

/// Collective.
JobTotals total_job(const Trainer& trainer, const JobResources& resources, double earlier_seconds,
                    const Stopwatch& job_time, Communicator& ranks) {
  return {.ranks = ranks.size(),
          .threads = resources.placement.threads,
          .bytes_sent = std::ranges::max(all_values(ranks, trainer.bytes_sent())),
          .peak_bytes = std::ranges::max(all_values(ranks, peak_resident_bytes())),
          .seconds = earlier_seconds + job_time.seconds(),
          .device = resources.chosen.kind,
          .waiting_share = std::ranges::max(all_values(ranks, trainer.waiting_share())),
          .bytes_decoded = std::ranges::max(all_values(ranks, resources.data.bytes_decoded())),
          .samples_used = std::ranges::max(all_values(ranks, trainer.samples_used()))};
}

/// What one rank has decided before the first step.
struct PlannedJob {
  const TrainOptions& options;
  JobResources& resources;
  const TrainSetup& setup;
  const Stopwatch& time;
};

/// Collective. Trains, and saves the checkpoint. `recorder` is null except on rank 0.
TrainOutcome train_and_save(const PlannedJob& job, Trainer& trainer, Recorder* recorder, double earlier_seconds,
                            Communicator& ranks) {
  const TrainSetup& setup = job.setup;
  const TrainingResult result = trainer.train(ranks, recorder, make_pacer(job.options, setup), job.time);
  const Milestone& last = result.last;
  const JobTotals totals = total_job(trainer, job.resources, earlier_seconds, job.time, ranks);
  const Outcome outcome =
      describe_result(result, setup, job.resources.model.info, trainer.weights(), job.options.output.value(), totals);
  trainer.commit(ranks, last.is_last ? std::optional(outcome) : std::nullopt);
  if (last.failure && (last.is_last || setup.milestones.pauses_after(last.steps))) {
    throw SharedError(
        Error(last.failure->what(),
              fmt::format("the training is saved, and --resume validates again, on another --val if you like; {}",
                          last.failure->hint())));
  }
  if (setup.validation && last.is_last && !result.best.value) {
    warn(fmt::format("{} is undefined on {}, so no model is the best; choose another --monitor",
                     kScoreNames.name(setup.monitor), setup.validation->data.name()));
  }
  return {job.options.profile ? with_profile(outcome, trainer.profile(), setup.program.calls) : outcome, !last.is_last};
}

/// Runs clean-up after an error. The first error is the one to report, so a failure in `work` is only a warning.
void try_to(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    warn(as_error(std::current_exception()).what());
  }
}

/// Runs on rank 0 when an error ends the job. Writes pending files, and puts back any run that --force replaced.
/// Returns the failed run's new folder, if it was moved.
std::optional<Path> salvage(RunFolder& folder, Recorder& recorder) {
  std::optional<Path> moved;
  try_to([&] { recorder.flush(); });
  try_to([&] { moved = folder.restore_earlier_run(); });
  return moved;
}

/// Collective. Empty if no run is resumed.
RunIdentity broadcast_identity(const SavedRun* saved, Communicator& ranks) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : saved == nullptr ? RunIdentity() : saved->info.identity)
    texts.insert(texts.end(), {key, value});
  broadcast_texts(ranks, texts);
  RunIdentity identity;
  for (size_t i = 0; i < texts.size(); i += 2) identity[texts[i]] = texts[i + 1];
  return identity;
}

/// Collective. Makes the Trainer, prepares the run's folder and trains. `folder` and `saved` are null except on rank 0.
TrainOutcome run_job(const PlannedJob& job, Start start, RunFolder* folder, const SavedRun* saved,
                     Communicator& ranks) {
  const auto& [options, resources, setup, job_time] = job;
  const Device& device = *resources.chosen.device;
  const std::unique_ptr<DeviceCommunicator> device_comm =
      setup.queue && ranks.size() > 1 ? open_device_communicator(*device.accelerator(), ranks) : nullptr;
  const MakeStrategy make_strategy = open_strategy(setup, device_comm.get(), ranks);
  std::optional<Recorder> recorder;
  std::optional<Trainer> trainer;
  const bool resumes = start.info.state.steps > 0;
  together(ranks, [&] {
    trainer.emplace(job.setup, job.resources.model, device, make_strategy, job.resources.placement,
                    !job.options.no_shuffle);
    if (resumes) trainer->restore(start.info.state, std::exchange(start.optimizer, {}));
  });
  if (resumes) trainer->restore_divided(ranks, saved == nullptr ? nullptr : &saved->checkpoint.file);
  on_root(ranks, [&] {
    resumes ? resume_folder(*folder, *saved, start, job.setup.timetable)
            : folder->start(start.info.config, start.info.identity);
    recorder.emplace(*folder, job.setup, job.resources.model.info, start, job.options.keep, job.time);
  });
  announce_run(setup, resources.model, device, device_comm.get(), resources.placement);
  announce_sparse_path(setup, options, device);
  if (!resumes) advise_on_precision(setup, device);
  if (!resumes) advise_on_fresh_weights(options);
  if (options.profile) trainer->start_profile();
  try {
    return train_and_save(job, *trainer, recorder ? &*recorder : nullptr, start.info.seconds, ranks);
  } catch (const SharedError& error) {
    const std::optional<Path> moved = recorder ? salvage(*folder, *recorder) : std::nullopt;
    if (!moved) throw;
    throw SharedError(
        Error(error.what(),
              fmt::format("this run is now in {0}, so resume it with -o {0}; {1}", moved->string(), error.hint()),
              error.kind()));
  } catch (...) {
    if (recorder) salvage(*folder, *recorder);
    throw;
  }
}

}  // namespace

TrainOutcome train_model(TrainOptions options, const std::string& config, Communicator& ranks) {
  const Stopwatch job_time;
  std::optional<RunFolder> folder;
  std::optional<SavedRun> saved_run;
  on_root(ranks, [&] {
    if (!options.dry_run) folder.emplace(options.output.value(), fate_of_earlier_run(options), options.keep);
    saved_run = read_saved_run(options, config);
    if (folder && !saved_run) protect_training_inputs(options);
  });
  const SavedRun* const saved = saved_run ? &*saved_run : nullptr;
  const int64_t saved_length = all_values(ranks, saved == nullptr ? 0 : saved->info.planned_steps)[0];
  if (saved_length > 0 && !options.epochs && !options.steps && !options.round) options.steps = saved_length;
  options.recorded = broadcast_identity(saved, ranks);
  JobResources resources(options, ranks, saved);
  const ChosenDevice& chosen = resources.chosen;
  check_profiling(options, chosen, ranks);
  const TrainSetup setup = together(ranks, [&] {
    return TrainSetup(options, resources.model.info, resources.data, resources.val ? &*resources.val : nullptr, ranks,
                      resources.placement, chosen);
  });
  RunIdentity identity = together(ranks, [&] { return identify_run(options, setup, resources.model, chosen.kind); });
  if (saved != nullptr && saved->model) identity["initial_weights"] = saved_run->info.identity["initial_weights"];
  require_same_run(identity, setup, ranks);
  if (options.dry_run) {
    announce_sparse_path(setup, options, *chosen.device);
    return {describe_training(setup, resources.model.info, *chosen.device)};
  }

  together(ranks, [&] { chosen.check_room(device_bytes(setup), host_bytes(setup), resources.placement); });
  Start start = find_start(identity, options, setup, saved, resources, ranks);
  start.info.config = config;
  TrainOutcome outcome{start.info.results.value_or(Outcome())};
  if (start.is_finished) {
    on_root(ranks, [&] { resume_folder(*folder, *saved, start, setup.timetable); });
  } else {
    outcome =
        run_job({options, resources, setup, job_time}, std::move(start), folder ? &*folder : nullptr, saved, ranks);
  }
  if (!outcome.is_stopped) on_root(ranks, [&] { folder->finish(); });
  return outcome;
}

}  // namespace convoy
