#include "train/checkpoint/recorder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "eval/metrics.h"
#include "model/model_file.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

// Models wait until the run has trained this many times as long as the last ones took to write.
constexpr double kWorkPerWrite = 30;
constexpr int64_t kMostWaitingModels = 256;  // each needs an open file while they are written
constexpr int64_t kMemoryPerWaitingByte = 64;

// A run of more epochs than this prints only some of them, but at least one a second.
constexpr int64_t kMostEpochsAllReported = 100;
constexpr int64_t kReportsOfLongRun = 10;

// Weights often grow for some steps before a number overflows.
constexpr int64_t kStepsOfDivergence = 100;

}  // namespace

Recorder::Recorder(RunFolder& folder, const TrainSetup& setup, const ModelInfo& model, const Start& start, int64_t keep,
                   const Stopwatch& job_time)
    : folder_(folder),
      setup_(setup),
      model_(model),
      written_(model),
      provenance_(model.provenance),
      start_(start.info),
      changes_(start.changes),
      best_(start.best.score),
      keep_(keep),
      most_waiting_bytes_(memory_limit() / kMemoryPerWaitingByte),
      job_time_(job_time),
      saved_steps_(start.info.state.steps) {}

void Recorder::turn_to(const Milestone& milestone) {
  provenance_.step = milestone.steps;
  provenance_.epoch = setup_.timetable.epoch_of(milestone.steps - 1) + 1;
  provenance_.score = milestone.score;
}

void Recorder::record(const Milestone& milestone, std::span<const float> weights) {
  turn_to(milestone);
  latest_ = std::make_shared<Snapshot>(Snapshot{provenance_, model_.batches_tracked, weights});
  if (best_.observe(milestone.score, milestone.steps, higher_is_better(setup_.monitor))) best_model_ = latest_;
  // If the job has taken no step, an earlier job has written this epoch's file.
  const bool ends_epoch = milestone.steps % setup_.timetable.steps_per_epoch() == 0;
  if (ends_epoch && milestone.steps > start_.state.steps) epoch_models_.push_back(latest_);
  if (std::ssize(epoch_models_) > keep_) epoch_models_.pop_front();
  add_line(milestone);
  report(milestone);
}

void Recorder::add_line(const Milestone& milestone) {
  const std::optional<Metrics>& validation = milestone.validation;
  lines_ += metrics_line({milestone.steps, provenance_.epoch, seconds(), milestone.lr, milestone.loss},
                         validation ? scores_json(*validation, model_.preprocessing.targets) : Json(),
                         std::exchange(changes_, {}));
  lines_ += '\n';
}

void Recorder::report(const Milestone& milestone) {
  const int64_t epochs = setup_.timetable.epochs();
  const bool is_due = epochs <= kMostEpochsAllReported || milestone.is_last || job_time_.seconds() >= next_report_ ||
                      provenance_.epoch % (epochs / kReportsOfLongRun) == 0;
  if (!is_due) return;
  next_report_ = job_time_.seconds() + 1;
  note(fmt::format(
      "epoch {}/{}, step {}, {}: loss {:#.4g}{}", provenance_.epoch, epochs, count_text(milestone.steps),
      seconds_text(seconds()), milestone.loss,
      milestone.validation ? "; validation " + metrics_summary(*milestone.validation, setup_.monitor) : ""));
}

void Recorder::release_weights() {
  const int64_t models = std::ssize(epoch_models_) + (best_model_ ? 1 : 0);
  if (job_time_.seconds() >= next_write_ || models >= kMostWaitingModels ||
      4 * setup_.weight_values * (models + 1) > most_waiting_bytes_)
    return flush();
  if (const std::shared_ptr<Snapshot> latest = std::exchange(latest_, nullptr); latest.use_count() > 1) {
    latest->copy.assign(latest->weights.begin(), latest->weights.end());
    latest->weights = latest->copy;
  }
}

void Recorder::commit(const Milestone& now, const RunState& state, const SavedArrays& arrays,
                      const std::optional<Outcome>& results) {
  if (!latest_) turn_to(now);
  if (!changes_.empty()) add_line(now);
  CheckpointInfo info = start_;
  info.state = state;
  info.metrics_bytes = folder_.log_bytes() + std::ssize(lines_);
  info.seconds = seconds();
  info.results = results;
  const auto write_state = [&](OutputFile& file, const std::string& path) {
    written_.provenance = provenance_;
    written_.batches_tracked = model_.batches_tracked;
    write_checkpoint(file, path, info, written_, setup_.program, arrays);
  };
  std::vector<NewRunFile> files{{kCheckpointFile, write_state}};
  if (results) files.push_back(file_of(kFinalModelFile, latest_));
  write(std::move(files));
  steps_saved_before_ = std::exchange(saved_steps_, state.steps);
}

NewRunFile Recorder::file_of(std::string name, std::shared_ptr<Snapshot> snapshot) {
  return {std::move(name), [this, model = std::move(snapshot)](OutputFile& file, const std::string& path) {
            written_.provenance = model->provenance;
            written_.batches_tracked = model->batches_tracked;
            write_model(file, path, written_, model->weights);
          }};
}

void Recorder::write(std::vector<NewRunFile> files) {
  const Stopwatch time;
  latest_.reset();
  if (best_model_) files.push_back(file_of(kBestModelFile, std::exchange(best_model_, nullptr)));
  for (const auto& model : std::exchange(epoch_models_, {}))
    files.push_back(file_of(epoch_file_name(model->provenance.epoch), model));
  if (files.empty() && lines_.empty()) return;
  folder_.write(std::move(files), std::exchange(lines_, {}));
  next_write_ = job_time_.seconds() + kWorkPerWrite * time.seconds();
}

void Recorder::abandon_checkpoint(int64_t steps) {
  if (steps_saved_before_ == 0 && steps - saved_steps_ >= kStepsOfDivergence) return;
  flush();
  saved_steps_ = std::exchange(steps_saved_before_, 0);
  saved_steps_ > 0 ? folder_.abandon_checkpoint() : folder_.clear();
}

}  // namespace convoy
