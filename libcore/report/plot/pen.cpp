#include "report/plot/pen.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/shape.h"

namespace convoy {
namespace {

constexpr int64_t kMostMarkersOnLine = 30;
constexpr int64_t kMarkersOnLongLine = 12;
constexpr double kThinningWidth = 0.25;

/// Keeps only the highest and the lowest spot in each thin vertical strip of the page, since the others would not show.
std::vector<Spot> thinned(const std::vector<Spot>& spots) {
  std::vector<Spot> kept;
  for (auto first = spots.begin(); first != spots.end();) {
    const auto end = std::find_if(first, spots.end(),
                                  [&](const Spot& spot) { return std::abs(spot.x - first->x) > kThinningWidth; });
    const auto [top, bottom] = std::ranges::minmax_element(first, end, {}, &Spot::y);
    kept.push_back(*std::min(top, bottom));
    if (top != bottom) kept.push_back(*std::max(top, bottom));
    first = end;
  }
  return kept;
}

}  // namespace

Pen Pen::numbered(size_t number) {
  constexpr std::array kColours{kBlue, kVermilion, kGreen, kPurple, kOrange, kSkyBlue, kBlack};
  using enum MarkerShape;
  constexpr std::array kMarkers{Circle, Square, Triangle, Diamond, Wedge, Cross};
  return {kColours.at(number % kColours.size()), Stroke::Solid, kMarkers.at(number % kMarkers.size())};
}

void Pen::draw(Svg& svg, const std::vector<Spot>& spots) const {
  const int64_t count = std::ssize(spots);
  if (stroke != Stroke::None && count > 1) {
    svg.line(thinned(spots), fmt::format(R"(stroke="{}" stroke-width="1.6"{})", colour,
                                         stroke == Stroke::Dashed ? R"( stroke-dasharray="5 3")" : ""));
  } else if (count == 1 && marker == MarkerShape::None) {
    svg.circle(spots[0], radius, fmt::format(R"(fill="#ffffff" stroke="{}")", colour));
  }
  const int64_t stride =
      stroke == Stroke::None || count <= kMostMarkersOnLine ? 1 : ceil_div(count, kMarkersOnLongLine);
  for (int64_t i = count - 1; i >= 0; i -= stride) mark(svg, spots[i]);
}

void Pen::mark(Svg& svg, Spot spot) const {
  const std::string filled = fmt::format(R"(fill="{}" stroke="#ffffff" stroke-width="0.5")", colour);
  const auto around = [&](std::vector<Spot> corners) {
    for (Spot& corner : corners) corner = {spot.x + radius * corner.x, spot.y + radius * corner.y};
    return corners;
  };
  switch (marker) {
    case MarkerShape::Circle: return svg.circle(spot, radius, filled);
    case MarkerShape::Square: return svg.polygon(around({{-0.9, -0.9}, {0.9, -0.9}, {0.9, 0.9}, {-0.9, 0.9}}), filled);
    case MarkerShape::Triangle: return svg.polygon(around({{0, -1.4}, {1.25, 0.8}, {-1.25, 0.8}}), filled);
    case MarkerShape::Diamond: return svg.polygon(around({{0, -1.3}, {1.3, 0}, {0, 1.3}, {-1.3, 0}}), filled);
    case MarkerShape::Wedge: return svg.polygon(around({{0, 1.4}, {1.25, -0.8}, {-1.25, -0.8}}), filled);
    case MarkerShape::Cross:
      return svg.line(around({{-1, -1}, {1, 1}, {0, 0}, {1, -1}, {-1, 1}}),
                      fmt::format(R"(stroke="{}" stroke-width="1.4")", colour));
    default: return;
  }
}

}  // namespace convoy
