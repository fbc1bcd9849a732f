#include "merge/greedy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "comm/threads/thread_communicator.h"
#include "graph/parameters.h"
#include "model/model_file.h"

namespace convoy {
namespace {

void check_score_exists(Score monitor, const Targets& targets) {
  const std::vector<Score> scores = scores_for(targets);
  if (std::ranges::count(scores, monitor) > 0) return;
  std::vector<std::string> names;
  for (const Score score : scores) names.push_back(kScoreNames.name(score));
  throw usage_error(
      fmt::format("--monitor {} does not fit a model with {}", kScoreNames.name(monitor), targets.describe()),
      "choose one of: " + list_text(names));
}

}  // namespace

Soup make_greedy_soup(size_t count, bool higher_is_better, SoupScorer score) {
  const auto is_better = [&](const std::optional<double>& one, const std::optional<double>& other) {
    return one && (!other || (higher_is_better ? *one > *other : *one < *other));
  };
  Soup soup{.ratios = std::vector<double>(count)};
  for (size_t input = 0; input < count; ++input) {
    soup.ratios[input] = 1;
    soup.trials.push_back({input, score(soup.ratios)});
    soup.ratios[input] = 0;
  }
  std::ranges::stable_sort(soup.trials, is_better, &SoupTrial::alone);
  for (SoupTrial& trial : soup.trials) {
    const bool is_first = &trial == &soup.trials.front();
    soup.ratios[trial.input] = 1;
    trial.in_soup = is_first ? trial.alone : score(soup.ratios);
    trial.kept = is_first || is_better(trial.in_soup, soup.score);
    if (trial.kept) {
      soup.score = trial.in_soup;
    } else {
      soup.ratios[trial.input] = 0;
    }
  }
  return soup;
}

ModelScorer::ModelScorer(const ModelInfo& network, const std::vector<Path>& data, Score monitor,
                         const ComputeOptions& options)
    : network_(network), data_(data), monitor_(monitor), ranks_(make_solo_communicator()) {
  check_score_exists(monitor, network.preprocessing.targets);
  if (!can_score(network.preprocessing, data_)) {
    throw Error(fmt::format("{} has no labels, so --greedy has nothing to score", data_.name()),
                "shard it again with its labels");
  }
  const Placement placement = find_placement(*ranks_, options.threads);
  chosen_ = choose_device(options, *ranks_, placement);
  const WorkSplit workers = evaluation_workers(chosen_, placement.threads, network, data_);
  EvaluationPlan plan(network, data_, *ranks_, workers, options, *chosen_.device);
  windows_ = plan.data.samples();
  plan.drop_costly_scores(monitor);
  const int64_t weights = ParameterLayout(network.graph).size;
  chosen_.check_room(plan.device_bytes() + 4 * weights, plan.host_bytes() + 4 * weights, placement);
  context_.emplace(*chosen_.device, workers, placement, weights);
  evaluator_.emplace(*context_, std::move(plan));
}

std::optional<double> ModelScorer::score(const WeightSource& weights, Progress& progress) {
  context_->load_weights([&](std::span<float> values) { read_weights(weights, network_, values); });
  const std::optional<double> value = value_of(monitor_, evaluator_->evaluate(*ranks_, &progress).value());
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace convoy
