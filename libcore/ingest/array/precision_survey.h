#pragma once

#include <limits>
#include <vector>

#include "ingest/array/array_geometry.h"
#include "ingest/array/array_reader.h"

namespace convoy {

/// Whether a shard can store any number of this type as it is, or exactly in float32.
bool fits_float32(const ElementType& type);

/// Finds out whether float32 would blur the differences within any feature or channel of some samples.
class PrecisionSurvey {
 public:
  explicit PrecisionSurvey(const ArrayGeometry& geometry);

  /// Takes in the start of `array`, and leaves it unread. Returns whether that was all of it.
  bool look_ahead(ArrayReader& array);

  void read_until_settled(ArrayReader array);

  /// Of the values so far.
  bool needs_doubles() const;

  /// Whether later values cannot matter. A range that is wide beside its magnitude stays so, whatever is added to it,
  /// and a network, whose scaled inputs are float32, could then tell no more from float64.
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
