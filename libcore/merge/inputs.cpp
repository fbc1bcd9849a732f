#include "merge/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/file_kind.h"
#include "base/text.h"
#include "eval/metrics.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/safetensors_index.h"
#include "workdir/metrics_log.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr const char* kKeepHint = "`train` saves one at the end of each epoch, and keeps as many as --keep says";

const Path& only_run_folder(const std::vector<Path>& inputs, const char* flag) {
  if (inputs.size() > 1) throw usage_error(fmt::format("{} takes one run folder", flag));
  const Path& run = inputs.at(0);
  if (!std::filesystem::exists(run))
    throw Error(fmt::format("there is no run folder {}", run.string()), "check the path");
  if (!std::filesystem::is_directory(run))
    throw usage_error(fmt::format("{} takes a run folder, and {} is a file", flag, run.string()));
  if (!is_run_folder(run) && !model_of_run(run)) throw wrong_folder(run, "run", "give the folder of `train -o`");
  return run;
}

/// A folder that another library saved stands for its one model. A run has several.
Path model_in_folder(const Path& folder) {
  if (is_hub_folder(folder)) return hub_weights_path(folder);
  if (is_run_folder(folder) || run_files_in(folder).size() > 1) {
    throw usage_error(fmt::format("{} is a folder", folder.string()),
                      "add --last N or --best N to merge checkpoints of a run, or name the files");
  }
  if (const std::optional<RunModel> model = model_of_run(folder)) return model->file;
  if (const std::optional<Path> index = index_of_weights(folder)) return *index;
  throw wrong_folder(folder, "model", "name the files to merge");
}

std::vector<Path> last_epoch_files(const Path& run, int64_t count) {
  const std::vector<Path> files = epoch_files_in(run);
  if (std::ssize(files) < count) {
    throw Error(fmt::format("--last {} is more than the {} in {}", count, count_text(std::ssize(files), "epoch file"),
                            run.string()),
                kKeepHint);
  }
  return {files.end() - count, files.end()};
}

struct Checkpoint {
  Path path;
  Provenance provenance;
};

/// A job that was killed may have left a best model from steps that the run has since taken again.
bool is_in_history(const Provenance& model, const std::vector<LoggedStep>& log) {
  return log.empty() || std::ranges::any_of(log, [&](const LoggedStep& logged) {
           const auto score = logged.scores.find(model.monitor);
           return logged.step == model.step && score != logged.scores.end() && score->second == model.score;
         });
}

/// Returns one checkpoint for each step of the run's current history that was scored on the run's latest validation
/// data, oldest first. The best and the final models count if no epoch file has their weights.
std::vector<Checkpoint> scored_checkpoints(const Path& run) {
  std::map<int64_t, Checkpoint> by_step;
  const auto add = [&](const Path& path, const std::vector<LoggedStep>& log) {
    const std::optional<ModelInfo> info =
        std::filesystem::exists(path) ? read_model_info(SafetensorsFile(path)) : std::nullopt;
    if (info && info->provenance.score && is_in_history(info->provenance, log))
      by_step.emplace(info->provenance.step, Checkpoint{path, info->provenance});
  };
  for (const Path& path : epoch_files_in(run)) add(path, {});
  std::vector<Path> others = finished_files_in(run);
  others.insert(others.begin(), {run / kBestModelFile, run / kFinalModelFile});
  const std::vector<LoggedStep> log = read_valid_metrics(run / kMetricsFile);
  for (const Path& path : others) add(path, log);
  std::vector<Checkpoint> checkpoints;
  for (const auto& [step, checkpoint] : by_step) {
    if (checkpoint.provenance.val == by_step.rbegin()->second.provenance.val) checkpoints.push_back(checkpoint);
  }
  return checkpoints;
}

Score common_monitor(const std::vector<Checkpoint>& checkpoints) {
  const Checkpoint& first = checkpoints.front();
  const std::string& key = first.provenance.monitor;
  for (const Checkpoint& other : checkpoints) {
    if (other.provenance.monitor == key) continue;
    throw Error(fmt::format("{} was scored by {} but {} by {}", first.path.string(), in_quotes(key),
                            other.path.string(), in_quotes(other.provenance.monitor)),
                "name the files to merge");
  }
  if (const std::optional<Score> monitor = kScoreNames.find(key)) return *monitor;
  throw Error(fmt::format("{} has the unknown score {}", first.path.string(), in_quotes(key)), "use a newer convoy");
}

std::vector<Path> best_files(const Path& run, int64_t count) {
  std::vector<Checkpoint> checkpoints = scored_checkpoints(run);
  if (checkpoints.empty()) {
    throw Error(fmt::format("no checkpoint in {} has a validation score, which --best goes by", run.string()),
                "train with --val, or use --last N, with --greedy DATASET to score them now");
  }
  const std::string available = count_text(std::ssize(checkpoints), "scored checkpoint");
  if (std::ssize(checkpoints) < count)
    throw Error(fmt::format("--best {} is more than the {} in {}", count, available, run.string()), kKeepHint);

  const Score monitor = common_monitor(checkpoints);
  const double sign = higher_is_better(monitor) ? -1 : 1;
  std::ranges::stable_sort(checkpoints, std::less(),
                           [&](const Checkpoint& one) { return sign * *one.provenance.score; });
  checkpoints.resize(count);
  std::ranges::sort(checkpoints, std::less(), [](const Checkpoint& one) { return one.provenance.step; });
  std::vector<Path> files;
  std::vector<std::string> scores;
  for (const auto& [path, provenance] : checkpoints) {
    files.push_back(path);
    scores.push_back(fmt::format("{} ({})", path.filename().string(), score_text(monitor, provenance.score)));
  }
  note(fmt::format("the best of the {} that the run kept: {}", available, list_text(scores)));
  return files;
}

/// The average starts as the oldest input, as in PyTorch's AveragedModel.
std::vector<double> ema_ratios(double decay, int64_t count) {
  std::vector<double> ratios(count);
  for (int64_t i = 0; i < count; ++i)
    ratios[i] = (i == 0 ? 1 : 1 - decay) * std::pow(decay, static_cast<double>(count - 1 - i));
  if (count > 1 && ratios.front() > 0.5) {
    warn(
        fmt::format("with --ema {} the oldest input makes up {:.1f}% of the result; the decay is for each input, not "
                    "for each training step",
                    decay, 100 * ratios.front()));
  }
  return ratios;
}

}  // namespace

std::vector<Path> choose_inputs(const MergeOptions& options) {
  if (options.last) return last_epoch_files(only_run_folder(options.inputs, "--last"), *options.last);
  if (options.best) return best_files(only_run_folder(options.inputs, "--best"), *options.best);
  std::vector<Path> inputs = with_parts_joined(options.inputs);
  for (Path& input : inputs) {
    if (std::filesystem::is_directory(input)) input = model_in_folder(input);
  }
  return inputs;
}

std::vector<double> choose_ratios(const MergeOptions& options, int64_t count) {
  if (options.ema) {
    if (*options.ema < 0 || *options.ema >= 1)
      throw usage_error(fmt::format("--ema {} is not at least 0 and below 1", *options.ema));
    return ema_ratios(*options.ema, count);
  }
  std::vector<double> ratios = options.ratios;
  if (ratios.empty()) ratios.assign(count, 1);
  if (std::ssize(ratios) != count) {
    throw usage_error(
        fmt::format("--ratios has {} for {}", count_text(std::ssize(ratios), "number"), count_text(count, "input")),
        "give one for each input, oldest first");
  }
  if (std::ranges::min(ratios) < 0) throw usage_error("--ratios may not be negative");
  if (std::ranges::max(ratios) == 0) throw usage_error("--ratios are all 0", "make one of them positive");
  return ratios;
}

}  // namespace convoy
