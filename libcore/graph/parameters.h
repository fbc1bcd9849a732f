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

  /// PyTorch's name, such as "fc.weight".
  std::string name() const { return layer + "." + kRoleNames.name(spec.role); }

  template <typename Value>
  std::span<Value> in(std::span<Value> flat) const {
    return flat.subspan(place.begin, place.size());
  }
};

/// Where each parameter lies in the flat arrays of weights, gradients and optimiser state. The last layer comes first,
/// as the backward pass completes them, so that a bucket is a slice. It is the same on every machine.
struct ParameterLayout {
  explicit ParameterLayout(const Graph& graph);

  std::vector<Parameter> parameters;  ///< first layer first
  int64_t size = 0;                   ///< of a flat array
  int64_t count = 0;                  ///< without the gaps
};

/// Draws the parameter as PyTorch does by default, uniformly within 1/sqrt(fan-in), from the seed and its name alone.
void initialise(const Parameter& parameter, uint64_t seed, std::span<float> flat);

uint64_t hash_weights(std::span<const float> flat);

}  // namespace convoy
