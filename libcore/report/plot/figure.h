#pragma once

#include <string>
#include <vector>

#include "report/plot/axis.h"
#include "report/plot/svg.h"

namespace convoy {

struct Series {
  Pen pen;
  std::vector<Spot> points;  ///< a point with an infinite y is drawn at the panel's edge
};

struct Panel {
  Axis x;
  Axis y;
  std::vector<Series> series;

  std::vector<double> values(double Spot::*coordinate) const;
};

struct LegendEntry {
  std::string name;
  Pen pen;
};

/// Panels in rows, over one legend.
struct Figure {
  std::vector<Panel> panels;
  std::vector<LegendEntry> legend;
};

/// Returns an SVG document. `subject` describes the figure to screen readers if `title` is empty.
std::string draw_figure(const Figure& figure, const std::string& title, const std::string& subject);

/// Replaces the middle of `text` by an ellipsis if it has more than `letters` characters.
std::string shortened_label(const std::string& text, size_t letters);

}  // namespace convoy
