#pragma once

#include <optional>

#include "eval/evaluator.h"
#include "optim/parameter_groups.h"
#include "optim/schedule.h"
#include "optim/step_status.h"
#include "plan/split/batch_split.h"
#include "plan/step_plan.h"
#include "train/config/work_sharing.h"
#include "train/control/milestones.h"

namespace convoy {

/// Everything that one rank decides before the first step. Making it allocates little and calls no collective.
struct TrainSetup {
  /// `options` must have been through complete_options(). The data sets must outlive the setup, and `val` may be null.
  TrainSetup(const TrainOptions& options, const ModelInfo& model, const Dataset& data, const Dataset* val,
             const Communicator& ranks, const Placement& placement, const ChosenDevice& chosen);

  /// The positions in the epoch that make up a step's gradient: the whole batch, or with averaging this rank's part.
  Range batch_of(int64_t step) const;

  /// The sizes of batch_of() in an epoch's first and last step.
  std::vector<int64_t> batch_sizes() const;

  /// This rank's index among the ranks that share a batch.
  int rank_in_batch() const { return strategy.is_local() ? 0 : rank; }

  /// This rank's positions in one accumulation step of `step`.
  Range share_of(int64_t step, int64_t accum_step) const {
    return batch_split.share_of(batch_of(step), accum_step, rank_in_batch());
  }

  /// The workers that compute one step. With hogwild that is a single worker.
  WorkSplit step_split() const;

  /// How many steps take one thread about a fifth of a second, from 1 to `most`. The same on every rank.
  int64_t steps_per_window(int64_t most) const;

  /// Starts `loader` on this rank's shares of `steps`, which lie in one epoch. `draws` seeds the augmentation.
  void start_loader(Loader& loader, const SampleOrder& order, Range steps, RandomKey draws) const;

  /// Whether the bits of the result are the same on any number of ranks and threads.
  bool is_reproducible() const { return sums_exactly() && lanes != Lanes::WholeShare; }

  /// Whether every step sums the whole gradient over the ranks, without compression.
  bool sums_exactly() const { return strategy.is_exact && !sync.compression.is_lossy(); }

  /// How many ranks a full batch can keep busy.
  int64_t leaves() const { return batch_split.leaves(batch_of(0)).count(); }

  /// How many leaves of a batch a rank takes. `of_rank` counts as rank_in_batch() does.
  int64_t leaves_of(Range batch, int of_rank) const;

  /// How many flat gradients a rank keeps, if its leaves are terms of the batch's tree, or else of a tree of its own.
  int64_t gradients(int of_rank, bool shares_tree) const;

  UpdateRule rule_at(int64_t step) const;
  StepPolicy policy_for(int64_t samples) const { return {samples, clip_norm, rule.lr == 0}; }

  /// Whether --patience stops a run whose last `validations` have not improved on its best score.
  bool is_out_of_patience(int64_t validations) const { return patience && validations >= *patience; }

  /// The number of parameters that are not frozen.
  int64_t trained_parameters() const;

  int optimizer_arrays() const { return (rule.needs_exp_avg() ? 1 : 0) + (rule.needs_exp_avg_sq() ? 1 : 0); }

  /// The size of the weights and the optimiser's state together.
  int64_t state_bytes() const;

  std::shared_ptr<const Dataset> view;  ///< from view_for_model()
  const Dataset& data;                  ///< that view, in which a patch is a sample
  SampleEncoder encoder;
  int rank;
  int rank_count;
  Precision precision;
  bool is_on_host;
  int64_t batch_size;  ///< as it was asked for, even if the data has fewer samples
  Timetable timetable;
  const StrategyDescriptor& strategy;
  SyncSettings sync;
  Schedule schedule;
  UpdateRule rule;
  double clip_norm;   ///< 0 for no clipping
  bool fuses_update;  ///< check_step() needs no gradient norm, so the update can check the gradient itself
  Milestones milestones;
  Score monitor;
  std::optional<int64_t> patience;
  bool must_reproduce;                          ///< --reproducible was given
  std::map<std::string, std::string> recorded;  ///< TrainOptions::recorded, from which a default can keep its value
  Loss loss;                                    ///< the model's loss, with class weights and label smoothing
  Program program;
  GradientLayout gradient_layout;
  ParameterGroups groups;
  int64_t weight_values;
  BatchSplit batch_split;
  Lanes lanes = Lanes::Shared;
  WorkSplit split;
  bool divides_update = false;  ///< each rank keeps the optimiser's state for a part of the weights, and updates those
  StepPlan step_plan;
  std::optional<QueuePlan> queue;  ///< set if an accelerator runs whole steps
  std::optional<EvaluationPlan> validation;
};

}  // namespace convoy
