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

/// The state of a run at a milestone: the end of an epoch, a validation, or the end of the run.
struct Milestone {
  int64_t steps = 0;                  ///< steps finished so far
  double lr = 0;                      ///< the learning rate of the last step
  double loss = 0;                    ///< the mean since the last milestone
  std::optional<Metrics> validation;  ///< on rank 0 only
  std::optional<double> score;        ///< the score of --monitor, if it was computed and is defined
  std::optional<Error> failure;       ///< why the validation failed, if it did
  bool is_last = false;               ///< the run ends here, as planned or by early stopping
};

/// Writes a run's milestones and checkpoints to its folder, and its progress to the console, on rank 0.
///
/// If milestones come so fast that writing each would slow the run, their models and log lines wait in memory. A model
/// that is superseded while it waits is never written.
class Recorder {
 public:
  /// `job_time` is the time since the job began. All references except `start` must outlive the recorder.
  Recorder(RunFolder& folder, const TrainSetup& setup, const ModelInfo& model, const Start& start, int64_t keep,
           const Stopwatch& job_time);

  /// The time of the whole run, including its earlier jobs.
  double seconds() const { return start_.seconds + job_time_.seconds(); }

  /// The score of the best model in the folder.
  const BestScore& best() const { return best_; }

  double last_logged_loss() const { return folder_.last_logged_loss(); }

  /// Logs the milestone, and queues the model as the best model or an epoch's model if it is either. `weights` must not
  /// change until the next call of release_weights(), flush() or commit().
  void record(const Milestone& milestone, std::span<const float> weights);

  /// Lets training change the recorded weights. Calls flush() if a write is due, and otherwise copies them if needed.
  void release_weights();

  /// Writes all pending models and log lines.
  void flush() { write({}); }

  /// As flush(), and also saves a checkpoint at `now`. Give `results` only if the run has finished. The model that was
  /// recorded last is then saved as the final model.
  void commit(const Milestone& now, const RunState& state, const SavedArrays& arrays,
              const std::optional<Outcome>& results);

  /// The step from which --resume would go on, or 0.
  int64_t saved_steps() const { return saved_steps_; }

  /// Discards this job's last checkpoint, whose weights had diverged, in a run that failed after `steps` steps. Falls
  /// back to the previous checkpoint. If there is none, clears the run, unless it trained well past the checkpoint.
  void abandon_checkpoint(int64_t steps);

 private:
  struct Snapshot {
    Provenance provenance;
    std::map<std::string, int64_t> batches_tracked;
    std::span<const float> weights;
    std::vector<float> copy;  ///< holds the weights once training has gone on
  };

  void turn_to(const Milestone& milestone);
  void add_line(const Milestone& milestone);
  void report(const Milestone& milestone);
  void write(std::vector<NewRunFile> files);
  NewRunFile file_of(std::string name, std::shared_ptr<Snapshot> snapshot);

  RunFolder& folder_;
  const TrainSetup& setup_;
  const ModelInfo& model_;  // the trainer keeps its batches_tracked up to date
  ModelInfo written_;       // model_, with the provenance and counts of the file that is being written
  Provenance provenance_;   // of the latest weights
  CheckpointInfo start_;
  std::vector<OptionChange> changes_;  // written with the job's first log line
  BestScore best_;
  int64_t keep_;
  int64_t most_waiting_bytes_;
  const Stopwatch& job_time_;

  // What waits to be written.
  std::shared_ptr<Snapshot> latest_;
  std::shared_ptr<Snapshot> best_model_;
  std::deque<std::shared_ptr<Snapshot>> epoch_models_;
  std::string lines_;

  double next_write_ = 0;  // next_write_ and next_report_ are times on job_time_
  double next_report_ = 0;
  int64_t saved_steps_;
  int64_t steps_saved_before_ = 0;  // the previous checkpoint's step, once this job has saved one
};

}  // namespace convoy
