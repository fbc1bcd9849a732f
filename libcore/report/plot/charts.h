#pragma once

#include <vector>

#include "report/plot/figure.h"
#include "report/plot/plot.h"
#include "report/plot/plot_input.h"

// The charts of `plot`. All the inputs of a chart_ function must hold that chart's kind of PlotData.

namespace convoy {

/// Learning curves, with a panel for each key of --y. Throws a usage Error for a key that no run has logged.
Figure chart_curves(const std::vector<PlotInput>& runs, const PlotOptions& options);

Figure chart_links(const std::vector<PlotInput>& links);

/// For one sweep, plots the score against the trial's number and each param. For several, plots the best score so far.
Figure chart_sweeps(const std::vector<PlotInput>& sweeps);

/// Returns the confusion matrix as an SVG document.
std::string draw_confusion(const Confusion& confusion, const std::string& title);

/// The kind of y axis that suits a panel: log if the values span a decade or more.
inline AxisKind fitting_kind(const Panel& panel) {
  return spans_ratio(panel.values(&Spot::y), 10) ? AxisKind::Log : AxisKind::Linear;
}

}  // namespace convoy
