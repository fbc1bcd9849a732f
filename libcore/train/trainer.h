#pragma once

#include <optional>

#include "train/checkpoint/readable_weights.h"
#include "train/checkpoint/recorder.h"
#include "train/config/train_setup.h"
#include "train/control/epoch_accounts.h"
#include "train/log/profile.h"
#include "train/log/training_result.h"
#include "train/log/wait_watch.h"
#include "train/strategies/strategy.h"

namespace convoy {

/// The training loop of one rank, with all its memory.
class Trainer {
 public:
  /// Calls no collective. Everything that is passed by reference but `placement` must outlive it. It takes the weights
  /// out of `model`, so that they are in memory once.
  Trainer(const TrainSetup& setup, Model& model, const Device& device, const MakeStrategy& make_strategy,
          const Placement& placement, bool shuffle);

  /// Goes on from a checkpoint, whose weights the model had when this was made.
  void restore(const RunState& state, OptimizerState optimizer);

  /// Measures the processor's peak, and has train() time each step but its first. The device must be the host.
  void start_profile();
  Profile profile() const { return {clock_.value().times(), peak_flops_}; }

  /// Trains to the end, or until a rank asks to stop. `job_time` is what the time limit applies to.
  /// This and commit() are collective, and fail on all ranks together. `recorder` is null on every rank but 0.
  TrainingResult train(Communicator& ranks, Recorder* recorder, const Pacer& pacer, const Stopwatch& job_time);

  /// Saves the checkpoint. `results` are those of a run that has finished.
  void commit(Communicator& ranks, const std::optional<Outcome>& results = std::nullopt);

  /// After train().
  std::span<const float> weights() const { return weights_.values(); }

  int64_t bytes_sent() const { return strategy_->bytes_sent(); }
  double waiting_share() const { return waits_.share(); }

 private:
  Milestone milestone_now() const;
  void start_epoch(int64_t step);
  void audit_samples(Communicator& ranks) const;
  /// Collective. Brings weights_ up to date, and checks that the ranks have been one job.
  void fetch_weights(Communicator& ranks);

  Milestone take_steps(Communicator& ranks, Pacer pacer, const Stopwatch& job_time);
  Milestone finish_without_steps(Communicator& ranks);
  [[noreturn]] void fail_diverged(const std::string& message, const std::string& advice, Communicator& ranks);
  UpdateRule rule_at(int64_t step) const;
  void begin_steps(int64_t first, const Pacer& pacer, const Stopwatch& job_time);
  void start_timing();
  Requests finish_oldest(Communicator& ranks, const Stopwatch& step_time, bool is_first);
  void adopt_scale();
  void take_stock(Milestone& milestone, bool validate, Communicator& ranks);
  void validate_weights(Milestone& milestone, Communicator& ranks);
  void follow_plateau(std::optional<double> score, bool is_last);
  std::string step_text(int64_t step) const;

  const TrainSetup& setup_;
  ModelInfo& model_;
  bool shuffle_;
  ExecutionContext context_;
  std::unique_ptr<Strategy> strategy_;
  ReadableWeights weights_;
  EpochAccounts accounts_;
  WaitWatch waits_;
  std::optional<Evaluator> evaluator_;
  Recorder* recorder_ = nullptr;  // on rank 0, from train() on
  bool has_failed_validation_ = false;
  double first_loss_ = 0;  // of this job
  bool has_just_saved_ = false;
  bool is_checkpoint_sound_ = true;  // by the loss of the step after it
  int64_t begun_ = 0;                // steps, of which state_ has those that are finished
  int64_t fetched_after_ = -1;       // steps
  double fetch_seconds_ = 0;
  RunState state_;
  std::optional<StepClock> clock_;
  double peak_flops_ = 0;
};

}  // namespace convoy
