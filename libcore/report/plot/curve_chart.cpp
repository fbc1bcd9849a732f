#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "report/plot/charts.h"

namespace convoy {
namespace {

const RunCurves& curves_in(const PlotInput& input) { return std::get<RunCurves>(input.data); }

/// The loss, and the score that the first validated run monitored, or else the usual one.
std::vector<std::string> usual_keys(const std::vector<PlotInput>& runs) {
  for (const PlotInput& run : runs) {
    const RunCurves& curves = curves_in(run);
    const auto validated = std::ranges::find(curves.log, true, &LoggedStep::is_validated);
    if (validated == curves.log.end()) continue;
    for (const std::string& key :
         std::vector<std::string>{curves.monitor, "miou", "micro_f1", "accuracy", "rmse", "perplexity"}) {
      if (key != "loss" && validated->scores.contains(key)) return {"loss", key};
    }
  }
  return {"loss"};
}

void check_curve_keys(const std::vector<std::string>& keys, const std::vector<PlotInput>& runs) {
  std::set<std::string> known{"loss", "lr"};
  for (const PlotInput& run : runs) {
    for (const LoggedStep& logged : curves_in(run).log) {
      for (const auto& [key, score] : logged.scores) known.insert(key);
    }
  }
  known.erase("samples");
  for (const std::string& key : keys) {
    if (!known.contains(key))
      throw usage_error(fmt::format("no run has logged --y {}", in_quotes(key)),
                        "use one of: " + list_text({known.begin(), known.end()}));
  }
}

/// The x coordinate of each line of the metrics log.
std::vector<double> places_along(CurveAxis axis, const std::vector<LoggedStep>& log) {
  // The estimate is exact if some line of the log falls at the end of an epoch.
  double steps_per_epoch = 0;
  for (const LoggedStep& logged : log)
    steps_per_epoch = std::max(steps_per_epoch, static_cast<double>(logged.step) / static_cast<double>(logged.epoch));
  std::vector<double> places;
  for (const LoggedStep& logged : log) {
    const auto step = static_cast<double>(logged.step);
    places.push_back(axis == CurveAxis::Seconds ? logged.seconds
                                                : step / (axis == CurveAxis::Epoch ? steps_per_epoch : 1));
  }
  return places;
}

/// Colours tell runs apart, or for one run, training from validation.
struct CurvePens {
  Pen training;
  Pen validation;

  CurvePens(size_t run, size_t runs, bool is_validated)
      : training(Pen::numbered(run)), validation(Pen::numbered(runs == 1 ? 1 : run)) {
    if (is_validated) training = {training.colour, Stroke::Dashed};
  }
};

Panel curve_panel(const std::string& key, const std::vector<PlotInput>& runs, CurveAxis axis, bool is_validated) {
  const std::string label =
      key == "lr" ? "learning rate" : (key == "loss" ? (is_validated ? key : "training loss") : "validation " + key);
  Panel panel{{axis == CurveAxis::Seconds ? "time (s)" : kCurveAxisNames.name(axis),
               axis == CurveAxis::Seconds ? AxisKind::Linear : AxisKind::Whole},
              {label}};
  for (size_t run = 0; run < runs.size(); ++run) {
    const std::vector<LoggedStep>& log = curves_in(runs[run]).log;
    const std::vector<double> places = places_along(axis, log);
    const CurvePens pens(run, runs.size(), is_validated);
    Series training{key == "lr" && runs.size() > 1 ? pens.validation : pens.training};
    Series validation{pens.validation};
    for (size_t i = 0; i < log.size(); ++i) {
      if (key == "loss" || key == "lr") training.points.push_back({places[i], key == "lr" ? log[i].lr : log[i].loss});
      if (log[i].scores.contains(key)) validation.points.push_back({places[i], log[i].scores.at(key)});
    }
    if (training.points.empty() && validation.points.empty()) warn(fmt::format("{} has no {}", runs[run].name, label));
    panel.series.push_back(training);
    panel.series.push_back(validation);
  }
  if (key != "lr" && !is_better_higher(key)) panel.y.kind = fitting_kind(panel);
  return panel;
}

}  // namespace

Figure chart_curves(const std::vector<PlotInput>& runs, const PlotOptions& options) {
  const std::vector<std::string> keys = options.y.empty() ? usual_keys(runs) : options.y;
  check_curve_keys(keys, runs);
  const bool has_epochs =
      std::ranges::all_of(runs, [](const PlotInput& run) { return curves_in(run).log.back().epoch > 1; });
  const bool is_validated = std::ranges::any_of(
      runs, [](const PlotInput& run) { return std::ranges::any_of(curves_in(run).log, &LoggedStep::is_validated); });
  Figure figure;
  for (const std::string& key : keys)
    figure.panels.push_back(
        curve_panel(key, runs, options.x.value_or(has_epochs ? CurveAxis::Epoch : CurveAxis::Step), is_validated));

  const bool shows_both = is_validated && std::ranges::count(keys, "loss") > 0;
  if (runs.size() == 1 && shows_both) {
    const CurvePens pens(0, 1, true);
    figure.legend = {{runs[0].name + ", training", pens.training}, {runs[0].name + ", validation", pens.validation}};
    return figure;
  }
  for (size_t run = 0; run < runs.size(); ++run) {
    const CurvePens pens(run, runs.size(), is_validated);
    figure.legend.push_back({runs[run].name, is_validated ? pens.validation : pens.training});
  }
  constexpr const char* kGrey = "#777777";
  if (shows_both)
    figure.legend.insert(figure.legend.end(), {{"training", {kGrey, Stroke::Dashed}}, {"validation", {kGrey}}});
  return figure;
}

}  // namespace convoy
