#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy {

/// Parameters start at multiples of this many floats, a cache line. The gaps hold zeros.
constexpr int64_t kParameterAlignment = 16;

/// A tensor of a model, and its location in the flat array of weights.
struct Parameter {
  std::string layer;  ///< The first, if several share the tensor.
  ParameterSpec spec;
  Range place;  ///< The tensor's range in the flat array, in floats.
  std::string tensor_name;

  const std::string& name() const { return tensor_name; }

  /// The tensor's slice of `flat`, which is laid out like the flat array of weights.
  template <typename Value>
  std::span<Value> in(std::span<Value> flat) const {
    return flat.subspan(place.begin, place.size());
  }
};

/// Where each of a model's tensors lies in the flat array of weights, running statistics included. The last layer comes
/// first in memory, because the backward pass completes gradients in that order. The layout is the same on every
/// machine.
struct ParameterLayout {
  explicit ParameterLayout(const Graph& graph);

  std::vector<Parameter> parameters;  ///< In the order of the layers, which is the reverse of their order in memory.
  int64_t size = 0;                   ///< The floats in the flat array, gaps included.
  int64_t count = 0;                  ///< The number of trainable values.
};

/// Writes the parameter's initial values into `flat`. The random numbers depend only on `seed` and the parameter's
/// name.
void initialise(const Parameter& parameter, uint64_t seed, std::span<float> flat);

uint64_t hash_weights(std::span<const float> flat);

}  // namespace convoy
