#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/io/json.h"
#include "base/os/shell.h"
#include "search/search.h"
#include "workdir/plan_order.h"

// A sweep's folder, as convoy-sweep(1) describes it.

namespace convoy {

constexpr const char* kTrialFile = "trial.json";
constexpr int64_t kMostTrials = 9999;

/// Fingerprints of the files that `train` reads, keyed by the option and its values, as in "--data data/train".
using Fingerprints = std::map<std::string, std::string>;

/// Options of `train` that do not affect what a trial learns.
inline constexpr std::array kIncidentalFlags{"--threads",          "--device",  "--micro-batch",
                                             "--checkpoint-every", "--timeout", "--keep"};

/// The contents of sweep.json, which every job of the sweep follows.
struct SweepPlan {
  Search search;
  int64_t trials = 0;
  Halving halving;
  std::string monitor;
  Path work_folder;
  Words arguments;                           ///< the arguments of `train`, without the swept params
  std::optional<Fingerprints> fingerprints;  ///< taken when the sweep began; absent in the first release's files
  /// Replaces the default of `train --epochs`, for a sweep that began under a release with another default.
  std::optional<int64_t> epochs;
  int sample_order = kSampleOrderVersion;

  /// Converts a `monitor` score to a cost, for which lower is better.
  double cost(double score) const;

  Words arguments_for(const SearchPoint& point) const;
};

enum class TrialState : uint8_t {
  Unfinished,
  Finished,
  Dropped,  ///< stopped early by successive halving
  Failed,
};
constexpr EnumNames<TrialState, 4> kTrialStateNames{{"unfinished", "finished", "dropped", "failed"}};

struct Trial {
  SearchPoint point;
  TrialState state = TrialState::Unfinished;
  std::optional<double> value;               ///< the trial's best score, once it has finished or been dropped
  std::vector<std::optional<double>> rungs;  ///< the trial's best score at each rung of halving that it has reached
  /// Jobs that took the trial and were killed or are still running, since its checkpoint last advanced.
  int64_t attempts = 0;
  int64_t steps = 0;  ///< the step of the trial's checkpoint when a job last took it
  std::string error;

  bool is_settled() const { return state != TrialState::Unfinished; }
};

/// Trials by their numbers, which count from 1.
using Trials = std::map<int64_t, Trial>;

int64_t count_settled(const Trials& trials);

Json space_json(const SearchSpace& space);

bool is_sweep_folder(const Path& folder);
SweepPlan read_sweep_plan(const Path& sweep);
void write_sweep_plan(const Path& sweep, const SweepPlan& plan);

/// The sweeps that --force has begun inside `sweep`, oldest first. The latest replaces `sweep` once it has finished.
std::vector<Path> replacement_folders(const Path& sweep);
Path next_replacement_folder(const Path& sweep);

/// The folder in which trials run: the latest replacement, or else `sweep` itself.
Path current_sweep_folder(const Path& sweep);

Path trial_folder(const Path& sweep, int64_t number);

/// The numbers of the trial folders in `sweep`, in increasing order.
std::vector<int64_t> trial_numbers(const Path& sweep);

/// Reads a trial's trial.json. Nullopt until a job has chosen the trial's point.
std::optional<Trial> read_trial(const Path& sweep, int64_t number, const SweepPlan& plan);
void write_trial(const Path& sweep, int64_t number, const SweepPlan& plan, const Trial& trial);

/// Returns all the trials of the sweep. Those that are settled in `known` are not read again.
Trials read_trials(const Path& sweep, const SweepPlan& plan, Trials known = {});

}  // namespace convoy
