#include "report/plot/svg.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/shape.h"
#include "base/text.h"

namespace convoy {
namespace {

/// XML has no way to write control characters, U+FFFE or U+FFFF, so they are spelt out.
std::string xml_text(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kEscapes{
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\xef\xbf\xbe", "\\ufffe"}, {"\xef\xbf\xbf", "\\uffff"}}};
  std::string safe = printable(text);
  for (const auto& [plain, escaped] : kEscapes) {
    for (size_t at = safe.find(plain); at != std::string::npos; at = safe.find(plain, at + escaped.size()))
      safe.replace(at, plain.size(), escaped);
  }
  return safe;
}

std::string spots_text(const std::vector<Spot>& spots) {
  std::string text;
  for (const Spot& spot : spots) text += fmt::format("{}{:.1f},{:.1f}", text.empty() ? "" : " ", spot.x, spot.y);
  return text;
}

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

double lettering_width(std::string_view text, double size) {
  double ems = 0;
  for (const unsigned char byte : printable(text)) {
    if (byte >= 0xe0 || byte == 'W' || byte == 'M' || byte == 'm' || byte == 'w') {
      ems += 1;
    } else if (byte >= 0xc0 || (byte >= 'A' && byte <= 'Z')) {
      ems += 0.72;
    } else if (byte < 0x80) {
      ems += std::string_view(" .,:;/'ijlft").find(static_cast<char>(byte)) == std::string_view::npos ? 0.6 : 0.33;
    }
  }
  return ems * size;
}

void Svg::line(const std::vector<Spot>& spots, std::string_view style) {
  body_ += fmt::format("<polyline points=\"{}\" fill=\"none\" {}/>\n", spots_text(spots), style);
}

void Svg::polygon(const std::vector<Spot>& spots, std::string_view style) {
  body_ += fmt::format("<polygon points=\"{}\" {}/>\n", spots_text(spots), style);
}

void Svg::circle(Spot centre, double radius, std::string_view style) {
  body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{:.1f}\" {}/>\n", centre.x, centre.y, radius, style);
}

void Svg::box(Spot corner, Spot size, std::string_view style) {
  body_ += fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" {}/>\n", corner.x, corner.y,
                       size.x, size.y, style);
}

void Svg::text(Spot spot, std::string_view text, const TextStyle& lettering, std::string_view exponent) {
  const double size = lettering.size;
  const std::string turn =
      lettering.angle == 0 ? ""
                           : fmt::format(" transform=\"rotate({:g} {:.1f} {:.1f})\"", lettering.angle, spot.x, spot.y);
  const std::string raised = exponent.empty() ? ""
                                              : fmt::format("<tspan dy=\"{:g}\" font-size=\"{:g}\">{}</tspan>",
                                                            -0.4 * size, 0.75 * size, xml_text(exponent));
  // Not dominant-baseline, which many converters ignore.
  body_ += fmt::format(
      "<text x=\"{:.1f}\" y=\"{:.1f}\" font-size=\"{:g}\" text-anchor=\"{}\" fill=\"{}\"{}>{}{}</text>\n", spot.x,
      spot.y + 0.35 * size, size, kAnchorNames.name(lettering.anchor), lettering.colour, turn, xml_text(text), raised);
}

std::string Svg::document(Spot size, std::string_view title) const {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" role="img"
 font-family="Helvetica, Arial, Liberation Sans, sans-serif" stroke-linejoin="round">
<title>{2}</title>
<rect width="100%" height="100%" fill="#ffffff"/>
{3}</svg>
)",
                     size.x, size.y, xml_text(title), body_);
}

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
