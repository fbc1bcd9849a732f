#pragma once

#include <cstdint>
#include <vector>

namespace convoy {

/// A sample's input in sparse form: the values that differ from its background (what a stored zero becomes after
/// scaling), each as its difference from that background. `places` are increasing indices into the dense sample, whose
/// channel varies fastest.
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
