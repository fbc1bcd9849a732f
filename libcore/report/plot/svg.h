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

enum class Stroke : uint8_t { None, Solid, Dashed };
enum class MarkerShape : uint8_t { Circle, Square, Triangle, Diamond, Wedge, Cross, None };

// Okabe and Ito's colours, which stay apart for the colour-blind; their yellow is too faint on white.
constexpr const char* kBlue = "#0072b2";
constexpr const char* kVermilion = "#d55e00";
constexpr const char* kGreen = "#009e73";
constexpr const char* kPurple = "#cc79a7";
constexpr const char* kOrange = "#e69f00";
constexpr const char* kSkyBlue = "#56b4e9";
constexpr const char* kBlack = "#000000";

/// How a series is drawn.
struct Pen {
  const char* colour = kBlack;
  Stroke stroke = Stroke::Solid;
  MarkerShape marker = MarkerShape::None;
  double radius = 3;

  /// The first kDistinctPens pens differ in colour or marker. Consecutive pens differ in both, so grey prints stay
  /// clear.
  static Pen numbered(size_t number);
  static constexpr size_t kDistinctPens = 42;

  /// Draws a series. A line with many points gets markers on only some of them.
  void draw(Svg& svg, const std::vector<Spot>& spots) const;
  void mark(Svg& svg, Spot spot) const;
};

}  // namespace convoy
