#pragma once

#include <cstdint>
#include <vector>

#include "report/plot/svg.h"

namespace convoy {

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
