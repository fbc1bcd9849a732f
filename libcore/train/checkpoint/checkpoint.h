#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/outcome.h"
#include "model/model.h"
#include "optim/step_status.h"
#include "plan/program.h"
#include "train/control/monitor.h"
#include "train/step/sync_settings.h"

// resume.safetensors, as formats/model.md describes it.

namespace convoy {

/// How far a run has come. Every rank has it.
struct RunState {
  int64_t steps = 0;
  double loss_sum = 0;  ///< these two since the last milestone
  double weight_sum = 0;
  double step_seconds = 0;  ///< with loading data, without validating and saving
  BestScore best;
  Plateau plateau;
  LossScale scale;
};

/// Laid out like the plan's gradient. An array that the optimiser does not need is empty.
struct OptimizerState {
  std::vector<float> exp_avg;
  std::vector<float> exp_avg_sq;
  SyncState sync;
};

/// What a checkpoint saves, where the host can read it. The optimiser's arrays are as above.
struct SavedArrays {
  std::span<const float> weights;
  std::span<const float> exp_avg;
  std::span<const float> exp_avg_sq;
  const SyncState& sync;
};

/// All that shapes a run's result but its length, by its option or another name that never changes.
using RunIdentity = std::map<std::string, std::string>;

/// What a checkpoint holds besides tensors.
struct CheckpointInfo {
  RunState state;
  RunIdentity identity;
  int64_t planned_steps = 0;
  int64_t metrics_bytes = 0;
  double seconds = 0;              ///< of all the run's jobs so far
  std::optional<Outcome> results;  ///< once it has finished
  std::string config;              ///< the options of the job that saved it; the format leaves them optional
  std::string first_val;           ///< the identity of the validation data that the run began with
};

/// Messages call the file `name`.
void write_checkpoint(OutputFile& file, const std::string& name, const CheckpointInfo& info, const ModelInfo& model,
                      const Program& program, const SavedArrays& arrays);

/// These throw Error if the file is damaged or from a newer format.
CheckpointInfo read_checkpoint_info(const SafetensorsFile& file);

/// `model` and the arrays of `optimizer` have their sizes, and are those of a run with the same identity.
void read_checkpoint_tensors(const SafetensorsFile& file, Model& model, const Program& program,
                             OptimizerState& optimizer);

}  // namespace convoy
