#pragma once

#include <string>
#include <vector>

#include "data/format/schema.h"
#include "data/format/statistics.h"

// Encodes dates and times as a network's input features, and formats them as text.

namespace convoy {

constexpr int64_t kSecondsInDay = 86'400;

/// A cycle of the calendar (day, week or year) as Fourier features: the sine and cosine of the first `harmonics`
/// multiples of its angle.
struct Cycle {
  int64_t period = 1;  ///< in seconds
  int64_t step = 1;    ///< the resolution of the angle, in seconds
  int64_t harmonics = 1;
  bool is_damped = false;  ///< higher harmonics are weaker, so that a network learns the smooth shape first

  int64_t features() const { return 2 * harmonics; }

  /// `harmonic` counts from 1.
  double amplitude(int64_t harmonic) const { return is_damped ? 1 / static_cast<double>(harmonic * harmonic) : 1; }

  /// The angle of one step in the first harmonic, in radians.
  double step_angle() const;

  /// Writes features() values, which are all 0 if `seconds` is NaN.
  void encode(double seconds, float* values) const;

  bool operator==(const Cycle&) const = default;
};

/// The cycles that training can learn from a column whose values have these moments.
std::vector<Cycle> choose_cycles(TimeKind kind, const Moments& seconds);

/// Formats a date or time in ISO 8601, to the microsecond: "2024-03-01", "14:30:00" or "2024-03-01T14:30:00.25".
std::string time_text(double seconds, TimeKind kind);

}  // namespace convoy
