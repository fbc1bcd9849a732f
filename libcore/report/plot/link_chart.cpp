#include <fmt/format.h>

#include "base/io/console.h"
#include "report/plot/charts.h"

namespace convoy {

Figure chart_links(const std::vector<PlotInput>& links) {
  const Axis size{"message size", AxisKind::Sizes};
  Panel bandwidth{size, {"bus bandwidth (GB/s)"}};
  Panel time{size, {"time of a sum (µs)"}};
  Figure figure;
  for (const PlotInput& link : links) {
    const Pen pen = Pen::numbered(figure.legend.size());
    figure.legend.push_back({link.name, pen});
    Series& rates = bandwidth.series.emplace_back(Series{pen});
    Series& times = time.series.emplace_back(Series{pen});
    for (const LinkTimes::Row& row : std::get<LinkTimes>(link.data).rows) {
      if (row.bus_gigabytes_per_second > 0) rates.points.push_back({row.bytes, row.bus_gigabytes_per_second});
      times.points.push_back({row.bytes, row.microseconds});
    }
    if (rates.points.empty()) warn(fmt::format("{} has no bus bandwidth, as on one rank", link.name));
  }
  for (Panel* panel : {&bandwidth, &time}) {
    panel->y.kind = fitting_kind(*panel);
    if (!panel->values(&Spot::x).empty()) figure.panels.push_back(*panel);
  }
  return figure;
}

}  // namespace convoy
