#pragma once

#include <limits>
#include <vector>

#include "ingest/array/array_geometry.h"
#include "ingest/array/array_reader.h"

namespace convoy {

/// Whether a shard can store any number of this type as it is, or exactly in float32.
bool fits_float32(const ElementType& type);

/// Finds out whether float32 is too coarse for the differences within any feature or channel of the samples.
class PrecisionSurvey {
 public:
  explicit PrecisionSurvey(const ArrayGeometry& geometry);

  /// Surveys the start of `array` without consuming it. Returns whether that was the whole array.
  bool look_ahead(ArrayReader& array);

  void read_until_settled(ArrayReader array);

  /// Whether the values surveyed so far need float64.
  bool needs_doubles() const;

  /// Whether later values cannot change needs_doubles(). A range that is wide compared with its magnitude stays so as
  /// values are added. Float64 would then gain nothing, since a network's scaled inputs are float32.
  bool is_settled() const;

 private:
  struct Channel {
    double least = std::numeric_limits<double>::infinity();
    double most = -std::numeric_limits<double>::infinity();
    bool is_rounded = false;  ///< float32 changes some value
  };

  void add(const ElementType& type, ByteView elements);

  std::vector<Channel> channels_;
  int64_t run_;  // how many values in a row belong to one channel
  int64_t left_in_run_;
  size_t channel_ = 0;
};

}  // namespace convoy
