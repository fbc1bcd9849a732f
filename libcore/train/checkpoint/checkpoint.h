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
#include "train/checkpoint/divided_state.h"
#include "train/control/monitor.h"
#include "train/step/sync_settings.h"

// resume.safetensors, as formats/model.md describes it.

namespace convoy {

/// How far a run has come. Every rank has a copy.
struct RunState {
  int64_t steps = 0;
  double loss_sum = 0;  ///< loss_sum and weight_sum count from the last milestone
  double weight_sum = 0;
  double step_seconds = 0;  ///< includes loading data, but not validating or saving
  BestScore best;
  Plateau plateau;
  LossScale scale;
};

/// The optimiser's arrays, laid out like the gradient. An array that the optimiser does not need is empty.
struct OptimizerState {
  std::vector<float> exp_avg;
  std::vector<float> exp_avg_sq;
  SyncState sync;
};

/// Views of the arrays that a checkpoint saves, in host memory. The optimiser's arrays are as in OptimizerState.
struct SavedArrays {
  std::span<const float> weights;
  std::span<const float> exp_avg;
  std::span<const float> exp_avg_sq;
  const SyncState& sync;
  DividedState* divided = nullptr;  ///< in place of the optimiser's arrays, if the ranks divide them
};

/// All that decides a run's result, except its length. A key is a flag or another fixed name. Checkpoints store the
/// keys, so a key must never be renamed.
using RunIdentity = std::map<std::string, std::string>;

/// What a checkpoint holds besides tensors.
struct CheckpointInfo {
  RunState state;
  RunIdentity identity;
  int64_t planned_steps = 0;
  int64_t metrics_bytes = 0;
  double seconds = 0;              ///< the time of all the run's jobs so far
  std::optional<Outcome> results;  ///< set once the run has finished
  std::string config;              ///< the options of the job that saved the file; may be empty
  std::string first_val;           ///< the identity of the validation data that the run began with
};

/// `name` is the file's name in error messages.
void write_checkpoint(OutputFile& file, const std::string& name, const CheckpointInfo& info, const ModelInfo& model,
                      const Program& program, const SavedArrays& arrays);

/// Throws Error if the file is damaged or has a newer format.
CheckpointInfo read_checkpoint_info(const SafetensorsFile& file);

/// Fills `model` and `optimizer`, whose arrays must already have the sizes of a run with the same identity. Throws
/// Error if the file is damaged.
void read_checkpoint_tensors(const SafetensorsFile& file, Model& model, const Program& program,
                             OptimizerState& optimizer);

/// Hands each rank its slices of the optimiser's arrays. Call it within DividedState::on_root(). Throws as above.
void read_divided_state(const SafetensorsFile& file, const Graph& graph, const Program& program, DividedState& state);

}  // namespace convoy
