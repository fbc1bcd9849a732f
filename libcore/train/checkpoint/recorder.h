#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/stopwatch.h"
#include "eval/metrics.h"
#include "model/model.h"
#include "train/checkpoint/resumption.h"
#include "train/checkpoint/run_folder.h"

namespace convoy {

/// A point at which a run stops to take stock: the end of an epoch, a validation, or the end of the run.
struct Milestone {
  int64_t steps = 0;                  ///< done so far
  double lr = 0;                      ///< of the last step
  double loss = 0;                    ///< the mean since the last milestone
  std::optional<Metrics> validation;  ///< on rank 0 only
  std::optional<double> score;        ///< the monitored one, if it was validated and is defined
  std::optional<Error> failure;       ///< of its validation
  bool is_last = false;               ///< the run ends here, as planned or for want of improvement
};

/// Writes a run's milestones and checkpoints to its folder, and its progress to the console, on rank 0.
///
/// Where milestones come so fast that writing each would be much of the run, their models and lines wait in memory,
/// and a model that is superseded meanwhile is never written.
class Recorder {
 public:
  /// `job_time` is the time since the job began. All but `start` must outlive the recorder.
  Recorder(RunFolder& folder, const TrainSetup& setup, const ModelInfo& model, const Start& start, int64_t keep,
           const Stopwatch& job_time);

  /// Of the whole run, with its earlier jobs.
  double seconds() const { return start_.seconds + job_time_.seconds(); }

  /// Of the best model in the folder.
  const BestScore& best() const { return best_; }

  double last_logged_loss() const { return folder_.last_logged_loss(); }

  /// Takes note of the milestone, and of the model under each name that it has earned. `weights` must stay as they are
  /// until the next call of release_weights(), flush() or commit().
  void record(const Milestone& milestone, std::span<const float> weights);

  /// Calls flush() if that is due, and otherwise copies the weights.
  void release_weights();

  /// Writes all that waits.
  void flush() { write({}); }

  /// flush(), together with the checkpoint of the moment `now`. `results` are those of a run that has finished, whose
  /// final model is the one last recorded.
  void commit(const Milestone& now, const RunState& state, const SavedArrays& arrays,
              const std::optional<Outcome>& results);

  /// The step from which --resume would go on, or 0.
  int64_t saved_steps() const { return saved_steps_; }

  /// For a run that has failed after `steps` steps, and had diverged by the last checkpoint of this job. Goes back to
  /// the checkpoint before, or else, if the run has only just begun, to its start.
  void abandon_checkpoint(int64_t steps);

 private:
  struct Snapshot {
    Provenance provenance;
    std::map<std::string, int64_t> batches_tracked;
    std::span<const float> weights;
    std::vector<float> copy;  ///< of the weights, once training has gone on
  };

  void turn_to(const Milestone& milestone);
  void add_line(const Milestone& milestone);
  void report(const Milestone& milestone);
  void write(std::vector<NewRunFile> files);
  NewRunFile file_of(std::string name, std::shared_ptr<Snapshot> snapshot);

  RunFolder& folder_;
  const TrainSetup& setup_;
  const ModelInfo& model_;  // whose counts of batches the trainer keeps up to date
  ModelInfo written_;       // model_, with the provenance and counts of the file that is being written
  Provenance provenance_;   // of the latest weights
  CheckpointInfo start_;
  std::vector<OptionChange> changes_;  // for the job's first line
  BestScore best_;
  int64_t keep_;
  int64_t most_waiting_bytes_;
  const Stopwatch& job_time_;

  // What waits to be written.
  std::shared_ptr<Snapshot> latest_;
  std::shared_ptr<Snapshot> best_model_;
  std::deque<std::shared_ptr<Snapshot>> epoch_models_;
  std::string lines_;

  double next_write_ = 0;  // these two in job_time_'s seconds
  double next_report_ = 0;
  int64_t saved_steps_;
  int64_t steps_saved_before_ = 0;  // of the previous checkpoint, once this job has saved one
};

}  // namespace convoy
