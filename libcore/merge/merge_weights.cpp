#include "merge/merge_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "data/dataset.h"
#include "merge/greedy.h"
#include "merge/hub_output.h"
#include "merge/inputs.h"
#include "merge/weighted_mean.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/safetensors_index.h"
#include "runtime/recompute_statistics.h"
#include "workdir/input_files.h"

namespace convoy {
namespace {

// Recomputes the running statistics of the batch norms in merged weights.

/// Whether the inputs have batch norms, judging by the network if there is one, and otherwise by PyTorch's tensor
/// names.
bool has_running_statistics(const MatchedFiles& inputs) {
  if (const ModelInfo* network = inputs.network()) return !batch_norms_of(ParameterLayout(network->graph)).empty();
  return std::ranges::any_of(inputs.tensors,
                             [](const MatchedTensor& tensor) { return tensor.merged.name.ends_with("running_var"); });
}

/// Replaces the averaged statistics by statistics measured on `data` with the averaged weights.
void remeasure_statistics(WeightedMean& blend, const ModelInfo& network, const Dataset& data, bool any_scale,
                          const ComputeOptions& options) {
  const ParameterLayout layout(network.graph);
  Model model{network, std::vector<float>(layout.size)};
  model.info.batches_tracked.clear();
  read_weights(blend, model.info, model.weights);
  model.info.preprocessing.any_scale = any_scale;
  recompute_statistics(model, data, options);
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.role == Role::RunningMean || parameter.spec.role == Role::RunningVariance)
      blend.replace_floats(parameter.name(), parameter.in(std::span(model.weights)));
  }
  for (const auto& [layer, count] : model.info.batches_tracked) blend.replace_counter(batch_counter_name(layer), count);
}

// Memory bandwidth runs out with far fewer threads than this.
constexpr int kMostMergeThreads = 32;

void check_merge_options(const MergeOptions& options) {
  if ((options.ratios.empty() ? 0 : 1) + (options.ema ? 1 : 0) + (options.greedy.empty() ? 0 : 1) > 1)
    throw usage_error("--ratios, --ema and --greedy each say how much an input counts", "give one of them");
  if (options.monitor && options.greedy.empty())
    throw usage_error("--monitor goes with --greedy", "--best goes by the score that the run monitored");
  const auto pipes = [](const std::vector<Path>& paths) { return std::ranges::count_if(paths, is_standard_stream); };
  if (pipes(options.inputs) + pipes(options.greedy) + pipes(options.recompute_bn) > 1)
    throw usage_error("standard input can be only one of the inputs");
}

/// Opens the files in parallel, because opening a file that convoy wrote reads all of it, for the checksum.
std::vector<SafetensorsFile> open_all(const std::vector<Path>& paths, ThreadPool& thread_pool) {
  allow_many_open_files();
  std::vector<std::optional<SafetensorsFile>> opened(paths.size());
  thread_pool.for_each(std::ssize(paths), [&](int64_t i) { opened[i] = open_weights(paths[i]); });
  std::vector<SafetensorsFile> files;
  for (std::optional<SafetensorsFile>& file : opened) files.push_back(std::move(*file));
  return files;
}

const ModelInfo& network_for(const char* flag, const MatchedFiles& inputs) {
  if (inputs.network() != nullptr) return *inputs.network();
  throw Error(
      fmt::format("{} runs the network, and the inputs hold only weights, because convoy did not write them", flag),
      fmt::format("make a convoy model of one: `convoy train --model NETWORK --init {} --normalize SCALING --data "
                  "DATASET --lr 0 --steps 1 -o RUN`, and merge RUN/model.safetensors in its place",
                  inputs.files.back().name()));
}

/// The data of --recompute-bn, if there is something to recompute.
std::optional<Dataset> open_statistics_data(const MergeOptions& options, const MatchedFiles& inputs) {
  if (options.recompute_bn.empty()) return std::nullopt;
  network_for("--recompute-bn", inputs);
  Dataset data(options.recompute_bn);
  if (has_running_statistics(inputs)) return data;
  warn("the network has no batch norm, so --recompute-bn changes nothing");
  return std::nullopt;
}

void offer_recomputing(const MatchedFiles& inputs) {
  if (!has_running_statistics(inputs)) return;
  note(fmt::format(
      "the batch norms' running statistics were averaged; if the result scores badly, measure them anew with {}",
      inputs.network() != nullptr ? "--recompute-bn TRAINING_DATA"
                                  : "PyTorch's update_bn, or for convoy models with --recompute-bn"));
}

using Blender = FunctionRef<WeightedMean(const std::vector<double>&)>;

/// What --greedy chose, and what the results say of it.
struct GreedyChoice {
  std::vector<double> ratios;
  std::string text;
  Json json;
};

GreedyChoice describe_soup(const Soup& soup, Score monitor, const MatchedFiles& inputs) {
  const auto text = [](std::optional<double> score) { return score ? fmt::format("{:#.6g}", *score) : "undefined"; };
  const std::string key = kScoreNames.name(monitor);
  std::vector<std::vector<std::string>> rows{{"input", key + " alone", "in the soup", "kept"}};
  Json trials = Json::array();
  for (const SoupTrial& trial : soup.trials) {
    const std::string& name = inputs.files[trial.input].name();
    rows.push_back({name, text(trial.alone), text(trial.in_soup), trial.kept ? "yes" : "no"});
    trials.push_back({{"input", name},
                      {"alone", number_or_null(trial.alone)},
                      {"in_soup", number_or_null(trial.in_soup)},
                      {"kept", trial.kept}});
  }
  return {soup.ratios,
          table_text(rows, "lrrl") + '\n',
          {{"monitor", key}, {"score", number_or_null(soup.score)}, {"trials", trials}}};
}

GreedyChoice choose_greedily(const MergeOptions& options, const MatchedFiles& inputs, Blender blend_in) {
  ModelInfo network = network_for("--greedy", inputs);
  network.preprocessing.any_scale = options.any_scale;
  const Score monitor = options.monitor.value_or(kScoreNames.find(network.provenance.monitor).value_or(Score::Loss));
  ModelScorer judge(network, options.greedy, monitor, options.compute);
  Progress progress("scoring", (2 * std::ssize(inputs.files) - 1) * judge.windows());
  const Soup soup =
      make_greedy_soup(inputs.files.size(), higher_is_better(monitor),
                       [&](const std::vector<double>& ratios) { return judge.score(blend_in(ratios), progress); });
  if (!soup.score) {
    throw Error(fmt::format("{} is undefined on {}, so --greedy cannot rank the inputs", kScoreNames.name(monitor),
                            judge.data().name()),
                "choose another score with --monitor, or other data");
  }
  return describe_soup(soup, monitor, inputs);
}

std::string mean_text(const WeightedMean& blend) {
  std::vector<std::string> names = blend.names();
  const std::vector<double> shares = blend.shares();
  if (std::ranges::min(shares) == std::ranges::max(shares)) return "the mean of " + list_text(names);
  for (size_t i = 0; i < names.size(); ++i) names[i] += fmt::format(" ({:.3g}%)", 100 * shares[i]);
  return "the weighted mean of " + list_text(names);
}

}  // namespace

Outcome merge_weights(const MergeOptions& options) {
  check_merge_options(options);
  const std::vector<Path> paths = choose_inputs(options);
  const std::vector<double> ratios = choose_ratios(options, std::ssize(paths));
  for (const auto* given : {&options.inputs, &options.greedy, &options.recompute_bn})
    protect_inputs({options.output}, *given);
  check_output_name(options.output, OutputFormat::Safetensors);
  check_same_hub_models(options.inputs);
  if (std::ranges::all_of(options.inputs, is_hub_folder) && !(options.greedy.empty() && options.recompute_bn.empty()))
    refuse_hub_folder(options.inputs.back(), options.greedy.empty() ? "--recompute-bn" : "--greedy");
  std::optional<OutputFolder> folder;
  if (merges_into_folder(options)) folder.emplace(options.output);
  if (!folder) check_output(options.output, options.force);
  ThreadPool thread_pool(std::min(options.compute.threads.value_or(usable_cores()), kMostMergeThreads), false);
  const MatchedFiles inputs(open_all(paths, thread_pool), options.dtype, hub_name_rule(options.inputs));
  if (!options.unrelated) inputs.require_common_start();

  const std::optional<Dataset> statistics_data = open_statistics_data(options, inputs);
  const auto blend_in = [&](const std::vector<double>& chosen) {
    WeightedMean blend(inputs, chosen, thread_pool);
    if (statistics_data)
      remeasure_statistics(blend, *inputs.network(), *statistics_data, options.any_scale, options.compute);
    return blend;
  };

  std::optional<GreedyChoice> greedy;
  if (!options.greedy.empty()) greedy = choose_greedily(options, inputs, blend_in);
  const WeightedMean blend = blend_in(greedy ? greedy->ratios : ratios);
  blend.check_copied_tensors();
  folder ? write_merged_folder(*folder, blend.stream(), options) : write_safetensors(options.output, blend.stream());
  if (!statistics_data && blend.names().size() > 1) offer_recomputing(inputs);

  Json results{{"inputs", blend.names()},
               {"shares", blend.shares()},
               {"output", options.output.string()},
               {"tensors", inputs.tensors.size()},
               {"recomputed_bn", statistics_data.has_value()}};
  if (greedy) results["greedy"] = greedy->json;
  const std::string statistics =
      statistics_data ? fmt::format(", with batch norms measured on {},", printable(statistics_data->name())) : "";
  return {fmt::format("{}wrote {}{} to {}\n", greedy ? greedy->text : "", mean_text(blend), statistics,
                      output_name(options.output)),
          json_text(results)};
}

}  // namespace convoy
