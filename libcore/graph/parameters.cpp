#include "graph/parameters.h"

#include <cmath>

#include "base/hash.h"
#include "base/random.h"

namespace convoy {

ParameterLayout::ParameterLayout(const Graph& graph) {
  const std::vector<Shape> shapes = infer_shapes(graph);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    for (const ParameterSpec& spec : parameters_of(graph.layers[i].op, shapes[i]))
      parameters.push_back({graph.layers[i].name, spec});
  }
  for (size_t i = parameters.size(); i-- > 0;) {
    const int64_t values = element_count(parameters[i].spec.shape);
    parameters[i].place = {size, size + values};
    size = element_count({size + round_up(values, kParameterAlignment)});
    count += values;
  }
}

void initialise(const Parameter& parameter, uint64_t seed, std::span<float> flat) {
  const RandomKey key = RandomKey(seed).with("weights").with(parameter.name());
  const double bound = 1 / std::sqrt(static_cast<double>(parameter.spec.fan_in));
  const std::span<float> values = parameter.in(flat);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>((2 * key.uniform(i) - 1) * bound);
}

uint64_t hash_weights(std::span<const float> flat) { return hash_bytes(std::as_bytes(flat)); }

}  // namespace convoy
