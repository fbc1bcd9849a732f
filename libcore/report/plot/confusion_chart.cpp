#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/shape.h"
#include "base/text.h"
#include "report/plot/charts.h"

namespace convoy {
namespace {

constexpr size_t kLongestClassName = 60;
constexpr size_t kMostClassesWithCounts = 25;
constexpr const char* kOutlineStyle = R"(fill="none" stroke="#333333" stroke-width="0.8")";

/// One hue, from white to dark blue, so that it reads in any colour vision and in grey.
std::string shade_of(double share) {
  const auto channel = [&](double darkest) { return std::lround(std::lerp(255, darkest, share)); };
  return fmt::format(R"(fill="#{:02x}{:02x}{:02x}")", channel(0), channel(82), channel(140));
}

/// Draws the colour bar, and returns its right edge.
double paint_shades(Svg& svg, Spot corner, double height) {
  constexpr int kShades = 50;
  constexpr double kWidth = 12;
  for (int i = 0; i < kShades; ++i)
    svg.box({corner.x, corner.y + height * i / kShades}, {kWidth, height * (kShades - i) / kShades},
            shade_of(1 - (i + 0.5) / kShades));
  svg.box(corner, {kWidth, height}, kOutlineStyle);
  for (const int percent : {0, 25, 50, 75, 100})
    svg.text({corner.x + kWidth + 5, corner.y + height * (100 - percent) / 100}, fmt::format("{}%", percent));
  svg.text({corner.x + kWidth + 52, corner.y + height / 2}, "share of the true class", {Anchor::Middle, 13, -90});
  return corner.x + kWidth + 62;
}

/// A count, or a sum of weights.
std::string confusion_cell_text(double count) {
  const bool is_whole = count <= kMaxElements && count == std::floor(count);
  return is_whole ? count_text(static_cast<int64_t>(count)) : fmt::format("{:.4g}", count);
}

void paint_row(Svg& svg, const std::vector<double>& counts, Spot corner, double cell, bool has_counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (const double count : counts) {
    const double share = count == 0 ? 0 : count / total;
    if (count > 0) svg.box(corner, {cell, cell}, shade_of(share));
    if (count > 0 && has_counts)
      svg.text({corner.x + cell / 2, corner.y + cell / 2}, confusion_cell_text(count),
               {Anchor::Middle, 11, 0, share > 0.6 ? "#ffffff" : kBlack});
    corner.x += cell;
  }
}

}  // namespace

std::string draw_confusion(const Confusion& confusion, const std::string& title) {
  const size_t classes = confusion.classes.size();
  const bool has_counts = classes <= kMostClassesWithCounts;
  double widest_name = 0;
  double cell = std::max(15.0, 200 / static_cast<double>(classes));
  for (size_t i = 0; i < classes; ++i) {
    widest_name = std::max(widest_name, lettering_width(shortened_label(confusion.classes[i], kLongestClassName)));
    for (size_t j = 0; has_counts && j < classes; ++j)
      cell = std::max({cell, 34.0, lettering_width(confusion_cell_text(confusion.counts[i][j])) + 6});
  }
  const double side = cell * static_cast<double>(classes);
  const bool is_slanted = widest_name + 4 > cell;
  const Spot corner{widest_name + 44, title.empty() ? 16.0 : 44.0};
  const double bottom = corner.y + side + (is_slanted ? 0.72 * widest_name : 0) + 36;

  Svg svg;
  for (size_t i = 0; i < classes; ++i) {
    const double offset = cell * static_cast<double>(i);
    const std::string name = shortened_label(confusion.classes[i], kLongestClassName);
    paint_row(svg, confusion.counts[i], {corner.x, corner.y + offset}, cell, has_counts);
    svg.text({corner.x - 7, corner.y + offset + cell / 2}, name, {Anchor::End});
    svg.text({corner.x + offset + cell / 2, corner.y + side + 12}, name,
             is_slanted ? TextStyle{.anchor = Anchor::End, .angle = -45} : TextStyle{Anchor::Middle});
  }
  svg.box(corner, {side, side}, kOutlineStyle);
  svg.text({18, corner.y + side / 2}, "true class", {Anchor::Middle, 13, -90});
  svg.text({corner.x + side / 2, bottom}, "predicted class", {Anchor::Middle, 13});
  const double right = paint_shades(svg, {corner.x + side + 18, corner.y}, std::min(side, 400.0));
  const double width = std::max(right + 10, lettering_width(title, 15) + 28);
  if (!title.empty()) svg.text({width / 2, 18}, title, {Anchor::Middle, 15});
  return svg.document({width, bottom + 20}, title.empty() ? "confusion matrix" : title);
}

}  // namespace convoy
