#pragma once

#include "train/strategies/strategy.h"

// --sync average: each rank takes steps of its own on its part of the batch, and now and then the ranks average their
// weights (local SGD).

namespace convoy {

constexpr int64_t kUsualSyncEvery = 32;
constexpr const char* kAnchorArray = "anchor";
constexpr const char* kOuterVelocityArray = "outer_velocity";

struct AveragingSettings {
  int64_t every;        ///< steps between averages
  int64_t delay;        ///< steps from an average's start to its use; below `every`
  int64_t exact_steps;  ///< the first steps, which sum their gradients
  double outer_lr;      ///< for Nesterov's SGD on the mean change; 1 with no momentum gives the plain average
  double outer_momentum;
};

/// Collective. See StrategyDescriptor::open().
MakeStrategy open_averaging(const TrainSetup& setup, const AveragingSettings& settings, Communicator& ranks);

/// Alternatives for --forecast: averaging in bf16, at intervals that double from `first_every`.
std::vector<SyncAlternative> averaging_alternatives(int64_t first_every);

/// The flags for averaging that would hide an exchange which takes as long as `steps` steps.
std::string averaging_advice(double steps);

}  // namespace convoy
