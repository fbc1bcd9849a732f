#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "base/names.h"

namespace convoy {

/// A point, either on the page (measured from its top left) or in a chart's own units.
struct Spot {
  double x = 0;
  double y = 0;
};

enum class Anchor : uint8_t { Start, Middle, End };
constexpr EnumNames<Anchor, 3> kAnchorNames{{"start", "middle", "end"}};

struct TextStyle {
  Anchor anchor = Anchor::Start;
  double size = 12;
  double angle = 0;  ///< degrees, clockwise
  const char* colour = "#000000";
};

/// Estimates the width of `text`. It cannot be exact, since the reader's machine picks the font.
double lettering_width(std::string_view text, double size = TextStyle().size);

/// Builds a drawing from only the features that every SVG reader has. `text` is always escaped. `style` is a list of
/// attributes that is not escaped, so it must never come from a user.
class Svg {
 public:
  void line(const std::vector<Spot>& spots, std::string_view style);
  void polygon(const std::vector<Spot>& spots, std::string_view style);
  void circle(Spot centre, double radius, std::string_view style);
  void box(Spot corner, Spot size, std::string_view style);

  /// `spot` is at half the height of the letters.
  void text(Spot spot, std::string_view text, const TextStyle& lettering = {}, std::string_view exponent = {});

  std::string document(Spot size, std::string_view title) const;

 private:
  std::string body_;
};

}  // namespace convoy
