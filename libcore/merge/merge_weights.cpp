#include "merge/merge_weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/output_file.h"
#include "base/text.h"
#include "merge/blend.h"
#include "merge/greedy.h"
#include "merge/inputs.h"
#include "merge/judge.h"
#include "model/model_file.h"

namespace convoy {
namespace {

// Memory's bandwidth is spent long before this.
constexpr int kMostMergeThreads = 32;

void check_merge_options(const MergeOptions& options) {
  if ((options.ratios.empty() ? 0 : 1) + (options.ema ? 1 : 0) + (options.greedy.empty() ? 0 : 1) > 1)
    throw usage_error("--ratios, --ema and --greedy each say how much an input counts", "give one of them");
  if (options.monitor && options.greedy.empty())
    throw usage_error("--monitor goes with --greedy", "--best goes by the score that the run monitored");
  const auto pipes = [](const std::vector<Path>& paths) { return std::ranges::count_if(paths, is_standard_stream); };
  if (pipes(options.inputs) + pipes(options.greedy) > 1)
    throw usage_error("standard input can be only one of the inputs");
}

/// At once, because opening a file that convoy wrote reads all of it, for the checksum.
std::vector<SafetensorsFile> open_all(const std::vector<Path>& paths, Team& team) {
  allow_many_open_files();
  std::vector<std::optional<SafetensorsFile>> opened(paths.size());
  team.for_each(std::ssize(paths), [&](int64_t i) { opened[i].emplace(paths[i]); });
  std::vector<SafetensorsFile> files;
  for (std::optional<SafetensorsFile>& file : opened) files.push_back(std::move(*file));
  return files;
}

/// That of the last input which convoy wrote.
const ModelInfo& network_for(const char* flag, const MatchedFiles& inputs) {
  for (size_t i = inputs.models.size(); i-- > 0;) {
    if (inputs.models[i]) return *inputs.models[i];
  }
  throw Error(
      fmt::format("{} runs the network, and the inputs hold only weights, because convoy did not write them", flag),
      fmt::format("make a convoy model of one: `convoy train --model NETWORK --init {} --normalize SCALING --data "
                  "DATASET --lr 0 --steps 1 -o RUN`, and merge RUN/model.safetensors in its place",
                  inputs.files.back().name()));
}

Model model_of(const Blend& blend) {
  const std::vector<std::string> names = blend.names();
  return read_model(
      temporary_safetensors(blend.stream(), names.size() == 1 ? names[0] : "the mean of " + list_text(names)));
}

/// What --greedy chose, and what the results say of it.
struct GreedyChoice {
  std::vector<double> ratios;
  std::string text;
  Json json;
};

GreedyChoice describe_soup(const Soup& soup, Score monitor, const MatchedFiles& inputs) {
  const auto text = [](std::optional<double> score) { return score ? fmt::format("{:#.6g}", *score) : "undefined"; };
  const auto json = [](std::optional<double> score) { return score ? Json(*score) : Json(); };
  const std::string key = kScoreNames.name(monitor);
  std::vector<std::vector<std::string>> rows{{"input", key + " alone", "in the soup", "kept"}};
  Json trials = Json::array();
  for (const SoupTrial& trial : soup.trials) {
    const std::string& name = inputs.files[trial.input].name();
    rows.push_back({name, text(trial.alone), text(trial.in_soup), trial.kept ? "yes" : "no"});
    trials.push_back(
        {{"input", name}, {"alone", json(trial.alone)}, {"in_soup", json(trial.in_soup)}, {"kept", trial.kept}});
  }
  return {soup.ratios,
          table_text(rows, "lrrl") + '\n',
          {{"monitor", key}, {"score", json(soup.score)}, {"trials", trials}}};
}

GreedyChoice choose_greedily(const MergeOptions& options, const MatchedFiles& inputs, Team& team) {
  const ModelInfo& network = network_for("--greedy", inputs);
  const Score monitor = options.monitor.value_or(kScoreNames.find(network.provenance.monitor).value_or(Score::Loss));
  Judge judge(network, options.greedy, monitor, options.compute);
  Progress progress("scoring", (2 * std::ssize(inputs.files) - 1) * judge.data().samples());
  const Soup soup = make_greedy_soup(
      inputs.files.size(), higher_is_better(monitor),
      [&](const std::vector<double>& ratios) { return judge.score(model_of(Blend(inputs, ratios, team)), progress); });
  if (!soup.score) {
    throw Error(fmt::format("{} is undefined on {}, so --greedy cannot rank the inputs", kScoreNames.name(monitor),
                            judge.data().name()),
                "choose another score with --monitor, or other data");
  }
  return describe_soup(soup, monitor, inputs);
}

std::string mean_text(const Blend& blend) {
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
  check_output(options.output, options.force);
  Team team(std::min(options.compute.threads.value_or(usable_cores()), kMostMergeThreads), false);
  const MatchedFiles inputs(open_all(paths, team), options.dtype);

  std::optional<GreedyChoice> greedy;
  if (!options.greedy.empty()) greedy = choose_greedily(options, inputs, team);
  const Blend blend(inputs, greedy ? greedy->ratios : ratios, team);
  blend.check_copied_tensors();
  write_safetensors(options.output, blend.stream());

  Json results{{"inputs", blend.names()},
               {"shares", blend.shares()},
               {"output", options.output.string()},
               {"tensors", inputs.tensors.size()}};
  if (greedy) results["greedy"] = greedy->json;
  return {fmt::format("{}wrote {} to {}\n", greedy ? greedy->text : "", mean_text(blend), output_name(options.output)),
          json_text(results)};
}

}  // namespace convoy
