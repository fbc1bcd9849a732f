#pragma once

#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "model/model.h"
#include "run/metrics.h"
#include "train/run_folder.h"
#include "train/timetable.h"

namespace convoy {

/// A point at which a run stops to take stock: the end of an epoch, a validation, or the end of the run.
struct Milestone {
  int64_t steps = 0;                  ///< done so far
  double rate = 0;                    ///< of the last step
  double loss = 0;                    ///< the mean since the last milestone
  std::optional<Metrics> validation;  ///< on rank 0 only
  std::optional<double> score;        ///< the monitored one, if it was validated and is defined
  bool is_best = false;
  bool is_last = false;  ///< the run ends here, as planned or for want of improvement
};

/// Writes a run's milestones to its folder and its console, on rank 0.
class Recorder {
 public:
  /// `start` is what the job began with, and `job_time` the time since.
  Recorder(RunFolder& folder, const Timetable& timetable, Score monitor, CheckpointInfo start,
           const Stopwatch& job_time)
      : folder_(folder), timetable_(timetable), monitor_(monitor), start_(std::move(start)), job_time_(job_time) {}

  /// Of the whole run, with its earlier jobs.
  double seconds() const { return start_.seconds + job_time_.seconds(); }

  bool has_final_model() const { return folder_.has_final_model(); }

  /// Saves the checkpoint. `results` are those of a run that has finished.
  void commit(const RunState& state, const ModelInfo& model, const Plan& plan, const SavedArrays& arrays,
              const std::optional<Outcome>& results);

  /// Saves the model under each name that it has earned, and then logs the milestone.
  void record(const Milestone& milestone, ModelInfo& model, std::span<const float> weights);

 private:
  RunFolder& folder_;
  const Timetable& timetable_;
  Score monitor_;
  CheckpointInfo start_;
  const Stopwatch& job_time_;
};

}  // namespace convoy
