#include "workdir/ranking.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/io/json.h"
#include "base/text.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

/// The trials' numbers, best first. Trials without a score come last, and a tie goes to the earlier trial.
std::vector<int64_t> rank_trials(const SweepPlan& plan, const Trials& trials) {
  std::vector<int64_t> numbers;
  for (const auto& [number, trial] : trials) numbers.push_back(number);
  std::ranges::stable_sort(numbers, {}, [&](int64_t number) {
    const std::optional<double> value = trials.at(number).value;
    return value ? plan.cost(*value) : HUGE_VAL;
  });
  return numbers;
}

Json typed_value(const std::string& text) {
  if (const std::optional<int64_t> whole = parse_integer(text)) return *whole;
  if (const std::optional<double> number = parse_number(text)) return *number;
  return text == "true" || text == "false" ? Json(text == "true") : Json(text);
}

Json trial_json(const Path& sweep, const SweepPlan& plan, int64_t number, const Trial& trial) {
  Json params = Json::object();
  for (size_t i = 0; i < trial.point.size(); ++i) params[plan.search.space[i].name] = typed_value(trial.point[i]);
  return {{"trial", number},
          {"params", params},
          {"value", number_or_null(trial.value)},
          {"run", trial_folder(sweep, number).string()},
          {"state", kTrialStateNames.name(trial.state)},
          {"error", trial.error.empty() ? Json() : Json(trial.error)}};
}

std::string ranking_table(const SweepPlan& plan, const Trials& trials, const std::vector<int64_t>& ranked) {
  std::vector<std::vector<std::string>> rows{{"trial", plan.monitor}};
  for (const SearchParam& param : plan.search.space) rows[0].push_back(param.name);
  for (const int64_t number : ranked) {
    const Trial& trial = trials.at(number);
    std::vector<std::string> row{std::to_string(number), trial.value ? fmt::format("{:#.5g}", *trial.value) : "-"};
    row.insert(row.end(), trial.point.begin(), trial.point.end());
    if (trial.state != TrialState::Finished)
      row.push_back(kTrialStateNames.name(trial.state) + (trial.error.empty() ? "" : ": " + trial.error));
    rows.push_back(row);
  }
  return table_text(rows, "rrl");
}

std::string census_text(const SweepPlan& plan, const Trials& trials) {
  std::vector<std::string> counts;
  for (const TrialState state :
       {TrialState::Finished, TrialState::Dropped, TrialState::Failed, TrialState::Unfinished}) {
    const int64_t count = std::ranges::count(trials, state, [](const auto& entry) { return entry.second.state; });
    if (count > 0) counts.push_back(fmt::format("{} {}", count, kTrialStateNames.name(state)));
  }
  if (std::ssize(trials) < plan.trials) counts.push_back(fmt::format("{} to come", plan.trials - std::ssize(trials)));
  return list_text(counts);
}

}  // namespace

Outcome describe_sweep(const Path& sweep) {
  const SweepPlan plan = read_sweep_plan(sweep);
  const Trials trials = read_trials(sweep, plan);
  const std::vector<int64_t> ranked = rank_trials(plan, trials);
  Json results{{"kind", "sweep"},         {"search", kSearchNames.name(plan.search.kind)},
               {"monitor", plan.monitor}, {"params", space_json(plan.search.space)},
               {"planned", plan.trials},  {"finished", count_settled(trials) >= plan.trials},
               {"trials", Json::array()}, {"best", Json()},
               {"command", Json()}};
  for (const auto& [number, trial] : trials) results["trials"].push_back(trial_json(sweep, plan, number, trial));
  std::string text =
      fmt::format("the {} search in {} has {}: {}\n", kSearchNames.name(plan.search.kind), printable(sweep.string()),
                  count_text(plan.trials, "trial"), census_text(plan, trials));
  if (!trials.empty()) text += '\n' + ranking_table(plan, trials, ranked);
  if (!trials.empty() && trials.at(ranked[0]).value) {
    const Path best = trial_folder(sweep, ranked[0]);
    const std::string command =
        shell_line({"convoy", "train", "--config", (best / kConfigFile).string(), "-o", "best"});
    results["best"] = trial_json(sweep, plan, ranked[0], trials.at(ranked[0]));
    results["command"] = command;
    text += fmt::format("\nThe best is {}, and this repeats it:\n  {}\n", printable(best.string()), command);
  }
  const Path current = current_sweep_folder(sweep);
  results["replacement"] = current == sweep ? Json() : Json(current.string());
  if (current != sweep)
    text +=
        fmt::format("\nThe sweep in {} replaces this one if it finishes with a score.\n", printable(current.string()));
  return {text, json_text(results)};
}

}  // namespace convoy
