#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// Parameters start at multiples of this many floats, a cache line. The gaps hold zeros.
constexpr int64_t kParameterAlignment = 16;

struct Parameter {
  std::string layer;
  ParameterSpec spec;
  Range place;  ///< in the flat array
  std::string tensor_name;

  const std::string& name() const { return tensor_name; }

  template <typename Value>
  std::span<Value> in(std::span<Value> flat) const {
    return flat.subspan(place.begin, place.size());
  }
};

/// Where each of a model's tensors lies in the flat array of weights, running statistics included. The last layer comes
/// first, as the backward pass completes them. It is the same on every machine.
struct ParameterLayout {
  explicit ParameterLayout(const Graph& graph);

  std::vector<Parameter> parameters;  ///< first layer first
  int64_t size = 0;                   ///< of the flat array
  int64_t count = 0;                  ///< of the values that are trained
};

/// Draws the parameter from the seed and its name alone.
void initialise(const Parameter& parameter, uint64_t seed, std::span<float> flat);

uint64_t hash_weights(std::span<const float> flat);

}  // namespace convoy
