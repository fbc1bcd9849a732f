#include "queues/sweep/sweep_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/io/console.h"
#include "base/text.h"
#include "queues/rehearsal.h"
#include "queues/sweep/sweep_inputs.h"
#include "queues/task_call.h"

namespace convoy {
namespace {

constexpr int64_t kUsualTrials = 20;
constexpr std::array kUnsweptOptions{"output",   "resume", "force", "time-limit", "pause-after", "dry-run",
                                     "forecast", "link",   "json",  "quiet",      "help",        "version"};

ValueKind kind_of_option(const ToolCall& call, const std::string& name) {
  if (std::ranges::count(kUnsweptOptions, name) > 0)
    throw usage_error(fmt::format("--param {} would vary nothing about the training", name), "leave it out");
  try {
    const std::string placeholder = call.placeholder_of("--" + name);
    return placeholder == "N" ? ValueKind::Whole : (placeholder == "X" ? ValueKind::Fraction : ValueKind::Text);
  } catch (const Error& error) {
    throw error.at(fmt::format("--param {}", printable(name)));
  }
}

Search choose_search(const SweepOptions& options, const std::optional<SweepPlan>& earlier, const ToolCall& call) {
  Search search = earlier ? earlier->search : Search();
  if (!options.params.empty())
    search.space = parse_space(options.params, [&](const std::string& name) { return kind_of_option(call, name); });
  if (search.space.empty())
    throw usage_error("there is nothing to vary", "name an option of train, as in --param lr=1e-4..1e-1:log");
  const auto range = std::ranges::find(search.space, false, &SearchParam::is_list);
  // The first points of a grid would leave its first params at their first values.
  const bool covers_grid = !options.trials || static_cast<double>(*options.trials) >= count_points(search.space);
  const SearchKind usual = range == search.space.end() && covers_grid ? SearchKind::Grid : SearchKind::Bayes;
  search.kind = options.search.value_or(earlier ? search.kind : usual);
  search.seed = options.seed.value_or(search.seed);
  if (search.kind != SearchKind::Grid || range == search.space.end()) return search;
  throw usage_error(fmt::format("a grid needs a list of values, and --param {} is a range", range->name),
                    "end the range with a number of steps, as in lr=1e-4..1e-1:log:4; or use --search bayes");
}

int64_t choose_trials(const SweepOptions& options, const std::optional<SweepPlan>& earlier, const Search& search) {
  const double points = count_points(search.space);
  const bool is_whole_grid = search.kind == SearchKind::Grid && !options.trials && !earlier;
  if (is_whole_grid && points > kMostTrials) {
    throw usage_error(
        fmt::format("the grid has {:.0f} points, and a sweep can have {}", points, count_text(kMostTrials, "trial")),
        "list fewer values, or use --search bayes");
  }
  const int64_t asked =
      options.trials.value_or(earlier ? earlier->trials : (is_whole_grid ? kMostTrials : kUsualTrials));
  const auto trials = static_cast<int64_t>(std::min(points, static_cast<double>(asked)));
  if (options.trials > trials) note(fmt::format("the params make only {}", count_text(trials, "different trial")));
  if (search.kind == SearchKind::Grid && static_cast<double>(trials) < points)
    note(fmt::format("--trials leaves out all but the first {} of the grid's {:.0f} points", trials, points));
  return trials;
}

void check_same_sweep(const SweepPlan& plan, const SweepPlan& earlier, const Path& folder, const Path& tools) {
  std::vector<std::string> changes;
  if (plan.search.space != earlier.search.space) changes.emplace_back("--param differs");
  if (plan.search.kind != earlier.search.kind)
    changes.push_back("--search was " + kSearchNames.name(earlier.search.kind));
  if (plan.search.seed != earlier.search.seed) changes.push_back(fmt::format("--seed was {}", earlier.search.seed));
  if (plan.halving != earlier.halving) changes.emplace_back("--halving or --halving-start differs");
  if (plan.trials < earlier.trials)
    changes.push_back(fmt::format("--trials was {}, and can only grow", earlier.trials));
  if (!is_same_training(tools, plan.arguments, earlier.arguments))
    changes.push_back(fmt::format("train had {}", shell_line(earlier.arguments)));
  if (changes.empty()) return;
  throw usage_error(fmt::format("--resume cannot go on with the sweep in {}: {}", folder.string(), list_text(changes)),
                    "--resume needs only -o, and knows the rest; or choose another folder");
}

bool varies(const SweepPlan& plan, const std::string& name) {
  return std::ranges::any_of(plan.search.space,
                             [&](const SearchParam& param) { return param.name == name && param.count() != 1; });
}

/// The score to rank the trials by, if their losses cannot be compared: those of different kinds, and for numeric
/// targets those of different --normalize, since the loss is measured after scaling.
std::optional<std::string> score_in_place_of_loss(const SubmitOptions& jobs, const CheckedSweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  Words scores;
  if (varies(plan, "normalize")) scores = {"rmse"};
  if (varies(plan, "loss")) scores = {"rmse", "miou", "accuracy"};
  for (const std::string& score : scores) {
    Words probe = plan.arguments_for(first_point(plan.search.space));
    probe.erase(probe.begin(), probe.begin() + std::ssize(plan.arguments));
    probe.push_back("--monitor=" + score);
    if (!rehearse_for(jobs, sweep.call, probe).fault) return score;
  }
  return std::nullopt;
}

void monitor_comparable_score(const SubmitOptions& jobs, CheckedSweep& sweep) {
  if (sweep.call.has("--monitor") || sweep.call.configured("--monitor")) return;
  const std::optional<std::string> score = score_in_place_of_loss(jobs, sweep);
  if (!score) return;
  sweep.call.add_default("--monitor", *score);
  sweep.plan.arguments = sweep.call.arguments();
  note("the params change the units of the loss, so the trials are ranked by " + *score);
}

void check_comparable(const SubmitOptions& jobs, const CheckedSweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  if (varies(plan, "val")) warn("with --param val, trials are ranked by scores on different data");
  if (plan.halving.factor > 0 && varies(plan, "val-every")) {
    throw usage_error("--halving counts validations, so with --param val-every it would judge trials at unlike times",
                      "leave one of the two out");
  }
  if (plan.monitor != "loss") return;
  if (const std::optional<std::string> score = score_in_place_of_loss(jobs, sweep))
    throw usage_error("these params would rank the trials by losses that cannot be compared",
                      "give train --monitor " + *score);
}

/// Makes a dry run with every param at its first value, and then varies one param at a time.
void rehearse_params(const SubmitOptions& jobs, CheckedSweep& sweep) {
  SweepPlan& plan = sweep.plan;
  const SearchSpace& space = plan.search.space;
  const SearchPoint first = first_point(space);
  const auto rehearse = [&](const SearchPoint& point, const std::string& shown) {
    const Words all = plan.arguments_for(point);
    const Rehearsal rehearsal = rehearse_for(jobs, sweep.call, {all.begin() + std::ssize(plan.arguments), all.end()});
    if (rehearsal.fault) throw rehearsal.fault->at(fmt::format("with {}", shown));
    if (rehearsal.monitor.empty()) {
      throw usage_error("a sweep ranks its trials by a validation score, and train has no --val",
                        "name data to validate on; `convoy shard --split train=0.8,val=0.2` sets some aside");
    }
    if (!plan.monitor.empty() && plan.monitor != rehearsal.monitor) {
      throw usage_error(
          fmt::format("with {}, train monitors {}, and other trials {}", shown, rehearsal.monitor, plan.monitor),
          "give all trials one --monitor, by which they are ranked");
    }
    plan.monitor = rehearsal.monitor;
    sweep.largest.uses_gpu |= rehearsal.uses_gpu;
    sweep.largest.memory_bytes = std::max(sweep.largest.memory_bytes, rehearsal.memory_bytes);
  };
  rehearse(first, point_text(space, first));
  for (size_t i = 0; i < space.size(); ++i) {
    for (const std::string& value : space[i].landmarks()) {
      SearchPoint point = first;
      point[i] = value;
      if (point != first) rehearse(point, point_text({space[i]}, {value}));
    }
  }
}

}  // namespace

CheckedSweep plan_sweep(const SweepOptions& options, const std::optional<SweepPlan>& earlier, const Path& tools) {
  Words command = options.jobs.command;
  const Path work_folder = folder_for_tasks(earlier ? std::optional(earlier->work_folder) : std::nullopt);
  require_utf8(options.params);
  if (command.empty() && earlier) {
    command = {"train"};
    append_words(command, earlier->arguments);
  }
  CheckedSweep sweep{{}, call_for_tasks(tools, command, "a sweep", work_folder)};
  if (sweep.call.value_of("--output", "-o"))
    throw usage_error("train's -o cannot go with a sweep, which gives each trial a folder", "give -o before --");

  SweepPlan& plan = sweep.plan;
  plan.search = choose_search(options, earlier, sweep.call);
  plan.trials = choose_trials(options, earlier, plan.search);
  const Halving usual = earlier ? earlier->halving : Halving();
  plan.halving = {options.halving.value_or(usual.factor), options.halving_start.value_or(usual.start)};
  if (options.halving_start && plan.halving.factor == 0)
    throw usage_error("--halving-start needs --halving", "add --halving 3");
  for (const SearchParam& param : plan.search.space) {
    sweep.call.remove("--" + param.name);
    if (param.name == "epochs" || param.name == "steps")
      sweep.call.remove(param.name == "steps" ? "--epochs" : "--steps");
  }
  plan.work_folder = work_folder;
  plan.arguments = sweep.call.arguments();
  if (!earlier || earlier->monitor != "loss") monitor_comparable_score(options.jobs, sweep);
  if (earlier) {
    check_same_sweep(plan, *earlier, options.output, tools);
    plan.monitor = earlier->monitor;
    plan.fingerprints = earlier->fingerprints;
    plan.epochs = earlier->epochs;
    plan.sample_order = earlier->sample_order;
    require_same_inputs(options.output, plan);
  }
  rehearse_params(options.jobs, sweep);
  if (earlier) return sweep;
  check_comparable(options.jobs, sweep);
  plan.fingerprints = fingerprint_inputs(plan);
  return sweep;
}

}  // namespace convoy
