#pragma once

#include <cstdint>
#include <vector>

namespace convoy {

/// The values of a sample that differ from its background, by how much they do. Places rise, and count through the
/// dense sample, whose channel varies fastest.
struct Entries {
  std::vector<uint32_t> places;
  std::vector<float> values;

  int64_t size() const { return std::ssize(places); }

  void clear() {
    places.clear();
    values.clear();
  }

  void add(uint32_t place, float value) {
    places.push_back(place);
    values.push_back(value);
  }
};

}  // namespace convoy
