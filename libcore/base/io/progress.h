#pragma once

#include <cstdint>
#include <string>

#include "base/stopwatch.h"

namespace convoy {

/// Shows how far a job has come: as a bar for a person, and as an occasional plain line in a job's log.
class Progress {
 public:
  enum class Unit : uint8_t {
    Samples,
    Work,  ///< arbitrary units, for which no rate is shown
  };

  /// `total` is 0 if it is not known.
  Progress(std::string label, int64_t total, Unit unit = Unit::Samples);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void set_label(std::string label) { label_ = std::move(label); }

  /// Cheap enough to call at every step.
  void advance(int64_t amount);

 private:
  std::string describe(double seconds) const;

  std::string label_;
  int64_t total_;
  Unit unit_;
  int64_t done_ = 0;
  bool live_;
  Stopwatch stopwatch_;
  double last_shown_ = 0;
};

}  // namespace convoy
