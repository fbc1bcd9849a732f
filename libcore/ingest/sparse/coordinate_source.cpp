#include "ingest/sparse/coordinate_source.h"

namespace convoy {

const std::vector<std::string>& names_of(Coordinate coordinate) {
  static const std::array<std::vector<std::string>, kCoordinateCount> kNames{
      {{"event", "event_id", "evt"}, {"channel", "plane"}, {"row", "y"}, {"column", "col", "x"}, {"value", "val"}}};
  return kNames.at(coordinate);
}

}  // namespace convoy
