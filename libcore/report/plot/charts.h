#pragma once

#include <vector>

#include "report/plot/figure.h"
#include "report/plot/plot.h"
#include "report/plot/plot_input.h"

// Each takes inputs that are all of its kind.

namespace convoy {

/// A panel for each of --y. Throws a usage Error for one that no run has.
Figure chart_curves(const std::vector<PlotInput>& runs, const PlotOptions& options);

Figure chart_links(const std::vector<PlotInput>& links);

/// Of one, the score against the trial and against each param. Of several, the best score so far.
Figure chart_sweeps(const std::vector<PlotInput>& sweeps);

/// As SVG.
std::string draw_confusion(const Confusion& confusion, const std::string& title);

/// For the y axis: log where the values span a decade or more.
inline AxisKind fitting_kind(const Panel& panel) {
  return spans_ratio(panel.values(&Spot::y), 10) ? AxisKind::Log : AxisKind::Linear;
}

}  // namespace convoy
