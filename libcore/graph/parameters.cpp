#include "graph/parameters.h"

#include <cmath>
#include <numbers>
#include <set>

#include "base/hash.h"
#include "base/random.h"

namespace convoy {

namespace {

double draw_value(const ParameterSpec& spec, RandomKey key, uint64_t index) {
  if (spec.draw == Draw::Constant) return spec.scale;
  if (spec.draw == Draw::Uniform) return (2 * key.uniform(index) - 1) * spec.scale;
  const double radius = std::sqrt(-2 * std::log1p(-key.uniform(2 * index)));  // Box and Muller's method
  return radius * std::cos(2 * std::numbers::pi * key.uniform(2 * index + 1)) * spec.scale;
}

}  // namespace

ParameterLayout::ParameterLayout(const Graph& graph) {
  const std::vector<Wiring> wirings = wire(graph);
  std::set<std::string> names;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    for (const ParameterSpec& spec : parameters_of(layer.op, wirings[i].input)) {
      if (names.insert(layer.tensor_name(spec.role)).second)
        parameters.push_back({layer.name, spec, {}, layer.tensor_name(spec.role)});
    }
  }
  for (size_t i = parameters.size(); i-- > 0;) {
    const int64_t values = element_count(parameters[i].spec.shape);
    parameters[i].place = {size, size + values};
    size = element_count({size + round_up(values, kParameterAlignment)});
    if (parameters[i].spec.trained) count += values;
  }
}

void initialise(const Parameter& parameter, uint64_t seed, std::span<float> flat) {
  const RandomKey key = RandomKey(seed).with("weights").with(parameter.name());
  const std::span<float> values = parameter.in(flat);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(draw_value(parameter.spec, key, i));
}

uint64_t hash_weights(std::span<const float> flat) { return hash_bytes(std::as_bytes(flat)); }

}  // namespace convoy
