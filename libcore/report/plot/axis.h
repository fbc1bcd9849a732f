#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace convoy {

enum class AxisKind : uint8_t {
  Linear,
  Whole,  ///< linear, with no ticks at fractions
  Log,
  Sizes,  ///< log, in bytes, with ticks at powers of two
};

struct Axis {
  std::string label;
  AxisKind kind = AxisKind::Linear;
  std::vector<std::string> categories;  ///< if not empty, each value is an index into this list
};

struct Tick {
  double value = 0;
  std::string text;  ///< empty for a minor tick
  std::string exponent;
};

/// An axis that has been fitted to its values, with a small margin.
class AxisScale {
 public:
  AxisScale(const Axis& axis, std::span<const double> values);

  /// Whether a value can be drawn. On a log axis it must be above 0.
  bool shows(double value) const;

  /// A value's position, from 0 at the axis's start to 1 at its end.
  double share_of(double value) const { return (warp(value) - low_) / (high_ - low_); }

  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  double warp(double value) const;
  void add_even_ticks(double first, double last, double least_step);
  void add_decades();
  void add_byte_ticks();

  bool is_log_;
  double low_ = 0;  // low_ and high_ are logarithms on a log axis
  double high_ = 1;
  std::vector<Tick> ticks_;
};

/// Whether all values are above 0, and the largest is at least `ratio` times the smallest.
bool spans_ratio(std::span<const double> values, double ratio);

}  // namespace convoy
