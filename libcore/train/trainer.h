#pragma once

#include <optional>

#include "train/checkpoint/readable_weights.h"
#include "train/checkpoint/recorder.h"
#include "train/config/train_setup.h"
#include "train/control/sample_audit.h"
#include "train/log/profile.h"
#include "train/log/training_result.h"
#include "train/log/wait_monitor.h"
#include "train/strategies/strategy.h"

namespace convoy {

/// The training loop of one rank. It owns the rank's weights and its Strategy.
class Trainer {
 public:
  /// Calls no collective. `setup`, `model`, `device` and `make_strategy` must outlive the Trainer. The weights are
  /// moved out of `model`, so that only one copy is in memory.
  Trainer(const TrainSetup& setup, Model& model, const Device& device, const MakeStrategy& make_strategy,
          const Placement& placement, bool shuffle);

  /// Resumes from a checkpoint. The model that the constructor was given must have held that checkpoint's weights.
  void restore(const RunState& state, OptimizerState optimizer);

  /// Collective. Restores the optimiser's state if the ranks divide it. `checkpoint` is null except on rank 0.
  void restore_divided(Communicator& ranks, const SafetensorsFile* checkpoint);

  /// Measures the processor's peak FLOP/s, and makes train() time each step except the first. Not for a GPU.
  void start_profile();
  Profile profile() const { return {clock_.value().times(), peak_flops_}; }

  /// Trains to the end, or until a rank asks to stop. Collective, and fails on all ranks together. The time limit
  /// applies to `job_time`. `recorder` is null except on rank 0.
  TrainingResult train(Communicator& ranks, Recorder* recorder, const Pacer& pacer, const Stopwatch& job_time);

  /// Saves the checkpoint. Collective, and fails on all ranks together. Give `results` only if the run has finished.
  void commit(Communicator& ranks, const std::optional<Outcome>& results = std::nullopt);

  /// The weights in PyTorch's layout. Valid after train().
  std::span<const float> weights() const { return weights_.values(); }

  int64_t bytes_sent() const { return strategy_->bytes_sent(); }
  int64_t samples_used() const { return sample_audit_.samples_entered(); }
  double waiting_share() const { return waits_.share(); }

 private:
  Milestone milestone_now() const;
  void start_epoch(int64_t step);
  void audit_samples(Communicator& ranks);
  /// Collective. Updates weights_, and checks that the ranks used the right samples and have equal, finite weights.
  void fetch_weights(Communicator& ranks);

  Milestone take_steps(Communicator& ranks, Pacer pacer, const Stopwatch& job_time);
  Milestone finish_without_steps(Communicator& ranks);
  [[noreturn]] void fail_diverged(const std::string& message, const std::string& advice, Communicator& ranks);
  UpdateRule rule_at(int64_t step) const;
  void begin_steps(int64_t first, const Pacer& pacer, const Stopwatch& job_time);
  void start_timing();
  std::optional<Requests> finish_oldest(Communicator& ranks, const Stopwatch& step_time, bool is_first);
  void adopt_scale();
  /// Collective. Does the work of a milestone: checks the ranks, validates, logs, and follows a plateau schedule.
  void run_milestone(Milestone& milestone, bool validate, Communicator& ranks);
  void validate_weights(Milestone& milestone, Communicator& ranks);
  void follow_plateau(std::optional<double> score, bool is_last);
  std::string step_text(int64_t step) const;

  const TrainSetup& setup_;
  ModelInfo& model_;
  bool shuffle_;
  ExecutionContext context_;
  std::unique_ptr<Strategy> strategy_;
  ReadableWeights weights_;
  SampleAudit sample_audit_;
  WaitMonitor waits_;
  std::optional<Evaluator> evaluator_;
  Recorder* recorder_ = nullptr;  // on rank 0, from train() on
  bool has_failed_validation_ = false;
  double first_loss_ = 0;  // the loss of this job's first step
  bool has_just_saved_ = false;
  bool is_checkpoint_usable_ = true;  // judged by the loss of the step after the save
  int64_t begun_ = 0;                 // steps begun; state_.steps counts the finished ones
  int64_t fetched_after_ = -1;        // state_.steps at the last fetch_weights()
  int64_t audited_after_ = -1;        // likewise for audit_samples()
  double fetch_seconds_ = 0;
  RunState state_;
  std::optional<StepClock> clock_;
  double peak_flops_ = 0;
};

}  // namespace convoy
