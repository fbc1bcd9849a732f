#include "report/plot/figure.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace convoy {
namespace {

constexpr Spot kWideFrame{360, 240};
constexpr Spot kNarrowFrame{260, 190};
constexpr double kPageMargin = 14;
constexpr double kTickLength = 4;
constexpr double kLabelSize = 13;
constexpr double kTitleSize = 15;
constexpr double kLineHeight = 19;
constexpr double kSampleWidth = 28;
constexpr size_t kLongestCategory = 32;
constexpr size_t kLongestLegendName = 160;
constexpr const char* kFrameStyle = R"(stroke="#333333" stroke-width="0.8")";
constexpr const char* kGridStyle = R"(stroke="#e4e4e4" stroke-width="0.8")";

std::string tick_label(const Tick& tick) { return shortened_label(tick.text, kLongestCategory); }

double widest_label(const AxisScale& ruler) {
  double widest = 0;
  for (const Tick& tick : ruler.ticks()) widest = std::max(widest, lettering_width(tick_label(tick) + tick.exponent));
  return widest;
}

class PanelPainter {
 public:
  PanelPainter(const Panel& panel, Spot frame)
      : panel_(panel), frame_(frame), x_(panel.x, panel.values(&Spot::x)), y_(panel.y, panel.values(&Spot::y)) {
    const int64_t named = std::ranges::count_if(x_.ticks(), [](const Tick& tick) { return !tick.text.empty(); });
    is_slanted_ = (widest_label(x_) + 4) * static_cast<double>(named) > frame.x;
  }

  /// The room that the lettering needs, to the left of the frame and below it.
  Spot margins() const {
    const double slant = is_slanted_ ? 0.72 * widest_label(x_) : 0;
    return {std::max(widest_label(y_) + 32, slant), slant + 46};
  }

  void paint(Svg& svg, Spot corner) const {
    const double bottom = corner.y + frame_.y;
    const auto place = [&](Spot point) {
      const double height = std::isinf(point.y) ? (point.y > 0 ? 1 : 0) : y_.share_of(point.y);
      return Spot{corner.x + frame_.x * x_.share_of(point.x), bottom - frame_.y * height};
    };
    for (const Tick& tick : x_.ticks())
      paint_x_tick(svg, tick, {corner.x + frame_.x * x_.share_of(tick.value), bottom});
    for (const Tick& tick : y_.ticks())
      paint_y_tick(svg, tick, {corner.x, bottom - frame_.y * y_.share_of(tick.value)});
    svg.line({corner, {corner.x, bottom}, {corner.x + frame_.x, bottom}}, kFrameStyle);
    svg.text({corner.x + frame_.x / 2, bottom + margins().y - 10}, panel_.x.label, {Anchor::Middle, kLabelSize});
    svg.text({corner.x - widest_label(y_) - 22, corner.y + frame_.y / 2}, panel_.y.label,
             {Anchor::Middle, kLabelSize, -90});
    for (const Series& series : panel_.series) {
      std::vector<Spot> spots;
      for (const Spot& point : series.points) {
        if (x_.shows(point.x) && (y_.shows(point.y) || std::isinf(point.y))) spots.push_back(place(point));
      }
      series.pen.draw(svg, spots);
    }
  }

 private:
  void paint_x_tick(Svg& svg, const Tick& tick, Spot foot) const {
    svg.line({foot, {foot.x, foot.y + (tick.text.empty() ? kTickLength / 2 : kTickLength)}}, kFrameStyle);
    if (tick.text.empty()) return;
    svg.line({foot, {foot.x, foot.y - frame_.y}}, kGridStyle);
    svg.text({foot.x, foot.y + (is_slanted_ ? 11 : 15)}, tick_label(tick),
             is_slanted_ ? TextStyle{.anchor = Anchor::End, .angle = -45} : TextStyle{Anchor::Middle}, tick.exponent);
  }

  void paint_y_tick(Svg& svg, const Tick& tick, Spot foot) const {
    svg.line({foot, {foot.x - (tick.text.empty() ? kTickLength / 2 : kTickLength), foot.y}}, kFrameStyle);
    if (tick.text.empty()) return;
    svg.line({foot, {foot.x + frame_.x, foot.y}}, kGridStyle);
    svg.text({foot.x - 7, foot.y}, tick.text, {Anchor::End}, tick.exponent);
  }

  const Panel& panel_;
  Spot frame_;
  AxisScale x_;
  AxisScale y_;
  bool is_slanted_ = false;
};

/// Returns the size of the page so far.
Spot paint_panels(Svg& svg, const std::vector<Panel>& panels, double top) {
  const size_t columns = panels.size() <= 2 || panels.size() == 4 ? 2 : 3;
  const Spot frame = columns == 2 ? kWideFrame : kNarrowFrame;
  std::vector<PanelPainter> painters;
  for (const Panel& panel : panels) painters.emplace_back(panel, frame);
  std::vector<double> left_margins(columns);
  for (size_t i = 0; i < painters.size(); ++i)
    left_margins[i % columns] = std::max(left_margins[i % columns], painters[i].margins().x);

  Spot page{0, top};
  for (size_t first = 0; first < painters.size(); first += columns) {
    double right = 0;
    double below = 0;
    for (size_t column = 0; column < columns && first + column < painters.size(); ++column) {
      const PanelPainter& painter = painters[first + column];
      painter.paint(svg, {right + kPageMargin + left_margins[column], page.y});
      right += 2 * kPageMargin + left_margins[column] + frame.x;
      below = std::max(below, painter.margins().y);
    }
    page = {std::max(page.x, right + kPageMargin), page.y + frame.y + below + kPageMargin};
  }
  return page;
}

/// Draws the legend in one centred row if that fits, and otherwise in columns. Returns the page's new size.
Spot paint_legend(Svg& svg, const std::vector<LegendEntry>& entries, Spot page) {
  constexpr double kGap = 18;
  std::vector<double> widths;
  double total = 0;
  for (const LegendEntry& entry : entries)
    total +=
        widths.emplace_back(kSampleWidth + 6 + lettering_width(shortened_label(entry.name, kLongestLegendName)) + kGap);
  if (entries.empty()) return page;
  const double widest = std::ranges::max(widths);
  page.x = std::max(page.x, widest + 2 * kPageMargin);
  const double room = page.x - 2 * kPageMargin;
  if (total > room) {
    std::ranges::fill(widths, widest);
    total = widest * std::max(1.0, std::floor(room / widest));
  }
  const double left = (page.x - total + kGap) / 2;
  Spot spot{left, page.y};
  for (size_t i = 0; i < entries.size(); ++i) {
    if (spot.x + widths[i] > left + total + 1) spot = {left, spot.y + kLineHeight};
    Pen line = entries[i].pen;
    line.marker = MarkerShape::None;
    line.draw(svg, {spot, {spot.x + kSampleWidth, spot.y}});
    entries[i].pen.mark(svg, {spot.x + (line.stroke == Stroke::None ? 0.8 : 0.5) * kSampleWidth, spot.y});
    svg.text({spot.x + kSampleWidth + 6, spot.y}, shortened_label(entries[i].name, kLongestLegendName));
    spot.x += widths[i];
  }
  return {page.x, spot.y + kLineHeight};
}

}  // namespace

std::vector<double> Panel::values(double Spot::*coordinate) const {
  std::vector<double> all;
  for (const Series& each : series) {
    for (const Spot& point : each.points) {
      if (std::isfinite(point.*coordinate)) all.push_back(point.*coordinate);
    }
  }
  return all;
}

std::string draw_figure(const Figure& figure, const std::string& title, const std::string& subject) {
  Svg svg;
  Spot page = paint_panels(svg, figure.panels, title.empty() ? kPageMargin : 3 * kPageMargin);
  page.x = std::max(page.x, lettering_width(title, kTitleSize) + 2 * kPageMargin);
  page = paint_legend(svg, figure.legend, page);
  if (!title.empty()) svg.text({page.x / 2, 1.3 * kPageMargin}, title, {Anchor::Middle, kTitleSize});
  return svg.document(page, title.empty() ? subject : title);
}

std::string shortened_label(const std::string& text, size_t letters) {
  const std::string whole = printable(text);
  std::vector<size_t> starts;
  for (size_t i = 0; i < whole.size(); ++i) {
    if ((whole[i] & 0xc0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= letters) return text;
  return whole.substr(0, starts[letters / 2]) + "…" + whole.substr(starts[starts.size() - (letters - 1) / 2]);
}

}  // namespace convoy
