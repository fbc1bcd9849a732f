#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/text.h"
#include "report/plot/charts.h"

namespace convoy {
namespace {

using TrialRow = SweepResults::Row;

constexpr size_t kMostNumberCategories = 8;
constexpr std::array<std::pair<const char*, Pen>, 4> kTrialPens{
    {{"finished", {kBlue, Stroke::None, MarkerShape::Circle, 3.3}},
     {"dropped", {kOrange, Stroke::None, MarkerShape::Wedge, 3.3}},
     {"failed", {kVermilion, Stroke::None, MarkerShape::Cross}},
     {"best", {kBlack, Stroke::None, MarkerShape::Diamond, 4.5}}}};

double cost_in(const SweepResults& sweep, const TrialRow& trial) {
  return trial.value ? (is_better_higher(sweep.monitor) ? -*trial.value : *trial.value) : HUGE_VAL;
}

/// The best score so far against the trial's number, as a staircase.
std::vector<Spot> best_so_far(const SweepResults& sweep) {
  std::vector<Spot> points;
  const TrialRow* best = nullptr;
  for (const TrialRow& trial : sweep.trials) {
    if (best != nullptr) points.push_back({trial.number, best->value.value()});
    if (!trial.value || (best != nullptr && cost_in(sweep, trial) >= cost_in(sweep, *best))) continue;
    best = &trial;
    points.push_back({trial.number, *trial.value});
  }
  return points;
}

Panel score_panel(const SweepResults& sweep, const Axis& x) { return {x, {"validation " + sweep.monitor}}; }

/// A series for each of kTrialPens. Failed trials stand at the bad edge.
Panel trial_panel(const SweepResults& sweep, const Axis& x, FunctionRef<double(const TrialRow&)> place_of) {
  Panel panel = score_panel(sweep, x);
  const TrialRow& best =
      *std::ranges::min_element(sweep.trials, {}, [&](const TrialRow& trial) { return cost_in(sweep, trial); });
  for (const auto& [state, pen] : kTrialPens) {
    Series& series = panel.series.emplace_back(Series{pen});
    for (const TrialRow& trial : sweep.trials) {
      if ((&trial == &best ? "best" : trial.state) == state)
        series.points.push_back(
            {place_of(trial), trial.value.value_or(is_better_higher(sweep.monitor) ? -HUGE_VAL : HUGE_VAL)});
    }
  }
  return panel;
}

/// Whether the middle value is nearer the middle of a log axis than of a linear one. `numbers` is sorted.
bool suits_log_axis(const std::vector<double>& numbers) {
  if (!spans_ratio(numbers, 10)) return false;
  const double middle = (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
  const double linear = (middle - numbers.front()) / (numbers.back() - numbers.front());
  const double log = std::log(middle / numbers.front()) / std::log(numbers.back() / numbers.front());
  return std::abs(log - 0.5) < std::abs(linear - 0.5);
}

Panel param_panel(const SweepResults& sweep, const std::string& name) {
  const auto value_in = [&](const TrialRow& trial) {
    return trial.params.contains(name) ? trial.params.at(name) : "none";
  };
  std::vector<std::string> values;
  for (const TrialRow& trial : sweep.trials) {
    if (std::ranges::count(values, value_in(trial)) == 0) values.push_back(value_in(trial));
  }
  const bool are_numbers =
      std::ranges::all_of(values, [](const std::string& value) { return parse_number(value).has_value(); });
  if (are_numbers) std::ranges::sort(values, {}, parse_number);
  if (const auto listed = sweep.listed.find(name); listed != sweep.listed.end() && !are_numbers)
    std::ranges::stable_sort(values, {},
                             [&](const std::string& value) { return std::ranges::find(listed->second, value); });
  if (!are_numbers || (values.size() <= kMostNumberCategories && 2 * values.size() <= sweep.trials.size())) {
    return trial_panel(sweep, {name, AxisKind::Linear, values}, [&](const TrialRow& trial) {
      // Trials in one category are spread from left to right by number, so that they do not hide each other.
      const double spread = std::clamp(trial.number / (sweep.trials.back().number + 1), 0.0, 1.0) - 0.5;
      return static_cast<double>(std::ranges::find(values, value_in(trial)) - values.begin()) + 0.4 * spread;
    });
  }
  std::vector<double> numbers;
  for (const std::string& value : values) numbers.push_back(parse_number(value).value());
  const bool are_whole = std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
  const bool is_log = sweep.log_params.contains(name) ? sweep.log_params.at(name) : suits_log_axis(numbers);
  return trial_panel(sweep, {name, is_log ? AxisKind::Log : (are_whole ? AxisKind::Whole : AxisKind::Linear)},
                     [&](const TrialRow& trial) { return parse_number(value_in(trial)).value(); });
}

Figure chart_one_sweep(const SweepResults& sweep) {
  Panel history = trial_panel(sweep, {"trial", AxisKind::Whole}, [](const TrialRow& trial) { return trial.number; });
  Figure figure;
  for (size_t i = 0; i < kTrialPens.size(); ++i) {
    if (!history.series[i].points.empty()) figure.legend.push_back({kTrialPens.at(i).first, kTrialPens.at(i).second});
  }
  figure.legend.push_back({"best so far", {kGreen}});
  history.series.insert(history.series.begin(), {{kGreen}, best_so_far(sweep)});
  figure.panels.push_back(history);
  for (const auto& [name, value] : sweep.trials[0].params) figure.panels.push_back(param_panel(sweep, name));
  return figure;
}

Figure chart_several_sweeps(const std::vector<PlotInput>& sweeps) {
  const auto& first = std::get<SweepResults>(sweeps[0].data);
  Figure figure{{score_panel(first, {"trial", AxisKind::Whole})}};
  figure.panels[0].y.label = fmt::format("best {} so far", figure.panels[0].y.label);
  for (const PlotInput& input : sweeps) {
    const auto& sweep = std::get<SweepResults>(input.data);
    if (sweep.monitor != first.monitor) {
      throw Error(
          fmt::format("{} is ranked by {}, and {} by {}", sweeps[0].name, first.monitor, input.name, sweep.monitor),
          "draw them apart");
    }
    const Pen pen = Pen::numbered(figure.legend.size());
    const std::vector<Spot> stairs = best_so_far(sweep);
    figure.legend.push_back({input.name, pen});
    figure.panels[0].series.push_back({{pen.colour}, stairs});
    Series& records = figure.panels[0].series.emplace_back(Series{{pen.colour, Stroke::None, pen.marker}});
    std::ranges::unique_copy(stairs, std::back_inserter(records.points), {}, &Spot::y);
  }
  return figure;
}

}  // namespace

Figure chart_sweeps(const std::vector<PlotInput>& sweeps) {
  const auto& first = std::get<SweepResults>(sweeps[0].data);
  Figure figure = sweeps.size() == 1 ? chart_one_sweep(first) : chart_several_sweeps(sweeps);
  for (Panel& panel : figure.panels) {
    if (!is_better_higher(first.monitor)) panel.y.kind = fitting_kind(panel);
  }
  return figure;
}

}  // namespace convoy
