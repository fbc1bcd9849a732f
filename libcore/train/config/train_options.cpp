#include "train/config/train_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/image/augmentation.h"
#include "model_source/ingredients.h"
#include "optim/schedule.h"
#include "optim/timetable.h"
#include "train/config/tensor_patterns.h"

namespace convoy {
namespace {

constexpr int64_t kUsualEpochs = 10;
// At the default learning rate, a linear model on a small table nears its best score in this many steps, and a small
// MLP overfits in many more. Images need fewer: their many inputs need smaller weights, which are reached sooner.
constexpr int64_t kFewestStepsOnRows = 2500;
constexpr int64_t kFewestStepsOnImages = 500;
// The kernels move Adam's average of squares by a difference, whose rounding error a smaller beta 2 would not hide.
constexpr double kLeastBeta2 = 0.01;
// Epsilon must survive its bias correction as a float, or a weight without a gradient would get 0 / 0.
constexpr double kLeastEpsilon = 1e-20;

void check_optimizer(const TrainOptions& options) {
  if (options.momentum >= 1) throw usage_error("--momentum must be below 1");
  if (options.optimizer == OptimizerKind::Sgd && (options.beta2 || options.epsilon)) {
    throw usage_error(fmt::format("{} is for adam and adamw, not for sgd", options.beta2 ? "--beta2" : "--eps"),
                      "leave it out, or choose another --optimizer");
  }
  if (options.beta2 && (*options.beta2 < kLeastBeta2 || *options.beta2 >= 1))
    throw usage_error(fmt::format("--beta2 must be at least {}, and below 1", kLeastBeta2));
  if (options.epsilon && *options.epsilon < kLeastEpsilon)
    throw usage_error(fmt::format("--eps must be at least {}", kLeastEpsilon));
  for (const std::string& text : options.lr_scales) parse_lr_scale(text);
}

void require_data_and_model(const TrainOptions& options) {
  if (!options.data.empty() && !options.model.network.empty()) return;
  const char* const flag = options.data.empty() ? "--data" : "--model";
  if (options.resume && options.output) {
    throw usage_error(
        fmt::format("{} is required, since {} has no options of a run to resume", flag, options.output->string()),
        "check the folder's name, or give the run's whole command with --resume");
  }
  throw usage_error(fmt::format("{} is required", flag), "`convoy train --help` has examples");
}

/// Checks --round. A round inherits only the weights of the previous round, and no other state.
void check_round(const TrainOptions& options) {
  const Portion round = parse_portion(options.round, "--round");
  if (round.count == 1) return;
  if (options.patience || options.schedule == "plateau") {
    throw usage_error(fmt::format("{} cannot go with rounds, since no job sees the scores of the rounds before",
                                  options.patience ? "--patience" : "--schedule plateau"),
                      "leave it out");
  }
  if (!options.sync.strategy().is_exact) {
    throw usage_error(fmt::format("--sync {} cannot go with rounds", options.sync.strategy().name),
                      "leave it out; a part on several ranks sums their gradients");
  }
  if (round.index > 0 && !starts_from_weights(options.model)) {
    throw usage_error(fmt::format("--round {} goes on from the round before, and has no weights", round.text()),
                      "give the average of that round's parts as --init");
  }
}

}  // namespace

void complete_options(TrainOptions& options) {
  require_data_and_model(options);
  if (options.patience == 0) options.patience.reset();
  options.lr = options.lr.value_or(options.optimizer == OptimizerKind::Sgd ? 0.01 : 1e-3);
  options.weight_decay = options.weight_decay.value_or(options.optimizer == OptimizerKind::AdamW ? 0.01 : 0);

  const bool trains = !options.dry_run && !options.forecast;
  if (options.link && !options.forecast)
    throw usage_error("--link is for --forecast", "name the rank counts to predict: --forecast 1,2,4,8");
  if (options.forecast && (options.dry_run || options.profile))
    throw usage_error(fmt::format("--forecast cannot go with {}", options.dry_run ? "--dry-run" : "--profile"),
                      "run the two one after the other");
  if (!options.output && trains) throw usage_error("--output is required", "name a folder for the run: -o RUN");
  if (options.output && is_stream(*options.output))
    throw usage_error("a run is a folder, so it cannot go to a pipe", "name a folder: -o RUN");
  if (options.val.empty() && (options.monitor || options.patience || options.pause_after)) {
    const char* const stopper = options.patience ? "--patience" : "--pause-after";
    throw usage_error(fmt::format("{} needs --val", options.monitor ? "--monitor" : stopper),
                      "name data to validate on; `convoy shard --split train=0.8,val=0.2` sets some aside");
  }
  check_optimizer(options);
  if (options.label_smoothing > 1) throw usage_error("--label-smoothing must be from 0 to 1", "write 10% as 0.1");
  if (options.dropout >= 1) throw usage_error("--dropout must be below 1", "write 10% as 0.1");
  std::vector<Path> inputs{options.model.network, options.model.weights.value_or("")};
  for (const auto* paths : {&options.data, &options.val}) inputs.insert(inputs.end(), paths->begin(), paths->end());
  if (std::ranges::count_if(inputs, is_standard_stream) > 1)
    throw usage_error("standard input can be only one of the inputs");
  check_sync_options(options);
  parse_portion(options.part, "--part");
  check_round(options);
  parse_schedule(options.schedule, options.warmup);
  if (options.augment) parse_augmentation(*options.augment);
  parse_interval(options.val_every, "--val-every");
  parse_duration(options.checkpoint_every, "--checkpoint-every");
  if (options.time_limit) parse_duration(*options.time_limit, "--time-limit");
  if (parse_duration(options.timeout, "--timeout") < 1) throw usage_error("--timeout must be at least 1s");
}

int64_t batch_size_for(const TrainOptions& options, const Preprocessing& preprocessing) {
  constexpr int64_t kUsualBatch = 64;
  // Where each pixel has a target, a few samples are many terms of the loss, and all of a batch norm's group is in
  // memory.
  constexpr int64_t kUsualPixels = int64_t{1} << 17;
  const int64_t pixels = pixel_count(preprocessing.output_shape());
  return options.batch_size.value_or(std::clamp<int64_t>(kUsualPixels / pixels, 2, kUsualBatch));
}

Interval run_length(const TrainOptions& options, const Dataset& data, int64_t batch_size) {
  if (options.steps) return {*options.steps, false};
  if (options.epochs) return {*options.epochs, true};
  // Weights from a file need only fine-tuning, and all the rounds of a run in parts must agree on its length.
  if (starts_from_weights(options.model) || options.round) return {kUsualEpochs, true};
  const int64_t own_samples = ceil_div(data.samples(), parse_portion(options.part, "--part").count);
  const int64_t steps = data.schema().input().shape.size() >= 3 ? kFewestStepsOnImages : kFewestStepsOnRows;
  return {std::max(kUsualEpochs, ceil_div(steps, ceil_div(own_samples, batch_size))), true};
}

double early_timeout(const std::optional<std::string>& given) {
  const std::string usual = TrainOptions().timeout;
  try {
    return parse_duration(given.value_or(usual), "--timeout");
  } catch (const Error&) {
    return parse_duration(usual, "--timeout");  // complete_options() reports it, once for all ranks
  }
}

}  // namespace convoy
