#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "eval/metrics.h"
#include "model/model_recipe.h"
#include "optim/optimizer.h"
#include "optim/timetable.h"
#include "plan/split/batch_split.h"
#include "runtime/compute_options.h"
#include "train/strategies/sync_options.h"

namespace convoy {

/// The options that a job with --resume has read from the saved run.
struct InheritedOptions {
  std::string config;
  std::set<std::string> keys;  ///< the keys of `config` that the job did not give itself
};

/// The options of `train`. tools/train.cpp binds each to its flag.
struct TrainOptions {
  std::vector<Path> data;
  std::vector<Path> val;
  std::string val_every = "1epochs";
  std::optional<Score> monitor;
  std::optional<int64_t> patience;
  ModelRecipe model;
  std::optional<std::string> class_weights;
  std::optional<double> label_smoothing;
  std::optional<double> dropout;
  std::vector<std::string> freeze;
  std::optional<Path> output;

  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  std::optional<int64_t> batch_size;
  int64_t norm_group = kDefaultNormGroup;
  bool no_shuffle = false;
  std::optional<int> sample_order;
  bool reproducible = false;
  std::optional<std::string> augment;
  std::optional<std::string> part;
  std::optional<std::string> round;

  OptimizerKind optimizer = OptimizerKind::Adam;
  std::optional<double> lr;
  double momentum = 0.9;
  std::optional<double> beta2;
  std::optional<double> epsilon;
  std::optional<double> weight_decay;
  std::vector<std::string> no_decay;
  std::vector<std::string> lr_scales;
  std::string schedule = "cosine";
  std::optional<std::string> warmup;
  std::optional<double> clip_norm;
  bool sparse_updates = false;

  SyncOptions sync;
  ComputeOptions compute;
  int64_t keep = 5;
  std::string checkpoint_every = "10m";
  std::optional<std::string> time_limit;
  std::optional<int64_t> pause_after;  ///< counted in validations
  std::string timeout = "5m";
  bool resume = false;
  bool dry_run = false;
  std::optional<std::string> forecast;
  std::optional<std::string> link;
  bool profile = false;
  bool force = false;
  InheritedOptions inherited;
  std::map<std::string, std::string> recorded;  ///< the identity of the run that is resumed, on every rank
  std::vector<cli::OptionValue> declared;       ///< every option of the command line, for the run's identity
};

/// Fills in the defaults that depend on other options, and checks what can be checked without reading a file.
/// Throws a usage Error.
void complete_options(TrainOptions& options);

/// --batch-size, or else the default for a model with this preprocessing.
int64_t batch_size_for(const TrainOptions& options, const Preprocessing& preprocessing);

/// The run's length: --epochs or --steps, or else the default for `data`.
Interval run_length(const TrainOptions& options, const Dataset& data, int64_t batch_size);

/// --timeout in seconds, for use before the command line is parsed. Returns the default if `given` is unset or invalid.
double early_timeout(const std::optional<std::string>& given);

}  // namespace convoy
