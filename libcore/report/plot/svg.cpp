#include "report/plot/svg.h"

#include <fmt/format.h>

#include <array>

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

}  // namespace convoy
