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

/// The usual names of a column or an array that holds `coordinate`.
const std::vector<std::string>& names_of(Coordinate coordinate);

/// One line of a coordinate list.
struct CoordinateLine {
  int64_t origin = 0;
  std::array<double, kCoordinateCount> numbers{};  ///< NaN where the line has no number
  std::string event;                               ///< the event as text; empty for arrays
  std::vector<std::string> targets;                ///< the cells of a table's target columns, and then its weight
  bool is_blank = false;                           ///< the line only declares that its event exists
  std::optional<Error> problem;                    ///< names the file and the line; the values are then not valid
};

class CoordinateSource {
 public:
  virtual ~CoordinateSource() = default;

  /// Returns false at the end.
  virtual bool next(CoordinateLine& line) = 0;

  /// A position for messages: "line 7" or "entry 7".
  virtual std::string origin_text(int64_t origin) const = 0;

  /// Describes CoordinateLine::targets. The names are those of the target columns, even for classes.
  virtual Targets own_targets() const { return {}; }

  /// The name of the column of weights, if there is one.
  virtual std::string weight_name() const { return {}; }
};

// A source reads a channel coordinate only if --coordinates has several channels.

std::unique_ptr<CoordinateSource> open_coordinate_table(Inputs& inputs, size_t input);
std::unique_ptr<CoordinateSource> open_coordinate_array(ArrayReader array, const ShardOptions& options);

/// The source must not outlive `bundle`.
std::unique_ptr<CoordinateSource> open_coordinate_bundle(const ArrayBundle& bundle, const ShardOptions& options,
                                                         const Path& scratch);

}  // namespace convoy
