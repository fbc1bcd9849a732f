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

// A sweep's folder, as convoy-sweep(1) describes it.

namespace convoy {

constexpr const char* kTrialFile = "trial.json";
constexpr int64_t kMostTrials = 9999;

/// Of the files that train reads, by the option and its values: "--data data/train".
using Fingerprints = std::map<std::string, std::string>;

/// Options of train that do not shape what a trial learns.
inline constexpr std::array kIncidentalFlags{"--threads",          "--device",  "--micro-batch",
                                             "--checkpoint-every", "--timeout", "--keep"};

/// What every job of a sweep goes by.
struct SweepPlan {
  Search search;
  int64_t trials = 0;
  Halving halving;
  std::string monitor;
  Path work_folder;
  Words arguments;                           ///< train's, without the params
  std::optional<Fingerprints> fingerprints;  ///< as the sweep began; the first release stored none
  std::optional<int64_t> epochs;  ///< in place of train's default, for a sweep that began when that was another

  /// Of a score: lower is better.
  double cost(double score) const;

  Words arguments_for(const SearchPoint& point) const;
};

enum class TrialState : uint8_t {
  Unfinished,
  Finished,
  Dropped,  ///< by halving
  Failed,
};
constexpr EnumNames<TrialState, 4> kTrialStateNames{{"unfinished", "finished", "dropped", "failed"}};

struct Trial {
  SearchPoint point;
  TrialState state = TrialState::Unfinished;
  std::optional<double> value;               ///< its best score, once it has finished or been dropped
  std::vector<std::optional<double>> rungs;  ///< the same at each rung that it has been judged at
  int64_t attempts = 0;  ///< jobs that took it and were killed or still run, since its checkpoint last advanced
  int64_t steps = 0;     ///< of its checkpoint, when a job last took it
  std::string error;

  bool is_settled() const { return state != TrialState::Unfinished; }
};

/// By number, from 1.
using Trials = std::map<int64_t, Trial>;

int64_t count_settled(const Trials& trials);

Json space_json(const SearchSpace& space);

bool is_sweep_folder(const Path& folder);
SweepPlan read_sweep_plan(const Path& sweep);
void write_sweep_plan(const Path& sweep, const SweepPlan& plan);

/// The sweeps that --force has begun inside `sweep`, oldest first. The latest takes its place once it has finished.
std::vector<Path> replacement_folders(const Path& sweep);
Path next_replacement_folder(const Path& sweep);

/// Where the work goes on: in the latest replacement, or else in `sweep` itself.
Path current_sweep_folder(const Path& sweep);

Path trial_folder(const Path& sweep, int64_t number);

/// Of the trials' folders, in order.
std::vector<int64_t> trial_numbers(const Path& sweep);

/// Nothing until a job has chosen its point.
std::optional<Trial> read_trial(const Path& sweep, int64_t number, const SweepPlan& plan);
void write_trial(const Path& sweep, int64_t number, const SweepPlan& plan, const Trial& trial);

/// Reads all that are not settled in `known`.
Trials read_trials(const Path& sweep, const SweepPlan& plan, Trials known = {});

}  // namespace convoy
