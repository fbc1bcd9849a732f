#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/names.h"
#include "base/outcome.h"

namespace convoy {

enum class CurveAxis : uint8_t { Epoch, Step, Seconds };
constexpr EnumNames<CurveAxis, 3> kCurveAxisNames{{"epoch", "step", "seconds"}};

enum class PlotScale : uint8_t { Auto, Linear, Log };
constexpr EnumNames<PlotScale, 3> kPlotScaleNames{{"auto", "linear", "log"}};

struct PlotOptions {
  std::vector<Path> inputs;
  Path output;
  std::vector<std::string> labels;
  std::string title;
  std::optional<CurveAxis> x;
  std::vector<std::string> y;
  PlotScale scale = PlotScale::Auto;
  bool force = false;
};

/// Runs the tool `plot`.
Outcome plot(const PlotOptions& options);

}  // namespace convoy
