#pragma once

#include <string>
#include <vector>

#include "report/plot/axis.h"
#include "report/plot/pen.h"

namespace convoy {

struct Series {
  Pen pen;
  std::vector<Spot> points;  ///< one with an infinite y stands at the panel's edge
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

/// As SVG. `subject` is for screen readers, where there is no `title`.
std::string draw_figure(const Figure& figure, const std::string& title, const std::string& subject);

/// With the middle left out, if it has over `letters`.
std::string shortened_label(const std::string& text, size_t letters);

}  // namespace convoy
