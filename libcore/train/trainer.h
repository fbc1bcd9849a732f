#pragma once

#include <optional>

#include "train/monitor.h"
#include "train/recorder.h"
#include "train/replica.h"
#include "train/training_plan.h"

namespace convoy {

struct TrainingResult {
  Milestone last;
  std::optional<double> best_score;
  int64_t best_steps = 0;   ///< done when that was reached
  double step_seconds = 0;  ///< with loading data, without validating and saving
};

/// The training loop of one rank, with all its memory.
class Trainer {
 public:
  /// Calls no collective. Everything that is passed by reference must outlive it, and `model` receives the weights.
  Trainer(const TrainingPlan& plan, Model& model, const Device& device, SyncStrategy& sync, bool spin, bool shuffle);

  /// Collective, and fails on all ranks together. `recorder` is null on every rank but 0.
  TrainingResult train(Communicator& ranks, Recorder* recorder);

 private:
  void start_epoch(int64_t epoch);
  UpdateRule rule_at(int64_t step) const;
  StepResult take_step(int64_t step, Communicator& ranks);
  void take_stock(Milestone& milestone, bool validate, Communicator& ranks, Recorder* recorder);
  void judge(Milestone& milestone, Communicator& ranks);
  void follow_plateau(std::optional<double> score);
  std::string step_text(int64_t step) const;

  const TrainingPlan& plan_;
  Model& model_;
  bool shuffle_;
  Workshop workshop_;
  Replica replica_;
  Loader loader_;
  std::optional<Evaluator> evaluator_;
  BestScore best_;
  std::optional<Plateau> plateau_;
};

}  // namespace convoy
