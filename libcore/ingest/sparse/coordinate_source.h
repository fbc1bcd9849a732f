#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingest/array/array_bundle.h"
#include "ingest/io/inputs.h"

namespace convoy {

enum Coordinate : uint8_t { kEvent, kChannel, kRow, kColumn, kValue, kCoordinateCount };

/// The usual names of a column or an array that holds each.
const std::vector<std::string>& names_of(Coordinate coordinate);

/// One line of a coordinate list.
struct CoordinateLine {
  int64_t origin = 0;
  std::array<double, kCoordinateCount> numbers{};  ///< NaN where there is none
  std::string event;                               ///< as text, if the source has that
  std::vector<std::string> targets;                ///< of a table's own columns
  bool is_blank = false;                           ///< it only says that the event exists
  std::optional<Error> problem;                    ///< with its place; nothing else is then known
};

class CoordinateSource {
 public:
  virtual ~CoordinateSource() = default;

  /// Returns false at the end.
  virtual bool next(CoordinateLine& line) = 0;

  /// "line 7" or "entry 7"
  virtual std::string origin_text(int64_t origin) const = 0;

  /// What its lines' `targets` are: their columns' names, and for classes that one name.
  virtual Targets own_targets() const { return {}; }
};

// The sources go by the channels of --coordinates.

std::unique_ptr<CoordinateSource> open_coordinate_table(Inputs& inputs, size_t input);
std::unique_ptr<CoordinateSource> open_coordinate_array(ArrayReader array, const ShardOptions& options);

/// It must not outlive the bundle.
std::unique_ptr<CoordinateSource> open_coordinate_bundle(const ArrayBundle& bundle, const ShardOptions& options,
                                                         const Path& scratch);

}  // namespace convoy
