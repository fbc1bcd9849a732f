#include "plan/passes/network.h"

#include <map>
#include <numeric>
#include <tuple>

namespace convoy {
namespace {

class NetworkBuilder {
 public:
  NetworkBuilder(const Graph& graph, const PlanOptions& options) : options_(options), network_{graph.inputs} {
    for (const NamedShape& input : graph.inputs) shapes_.push_back(input.shape);
  }

  /// Returns the value that is the layer's output.
  ValueId add(const Layer& layer, const std::vector<ValueId>& sources) {
    const auto* dropout = std::get_if<Dropout>(&layer.op);
    if (dropout != nullptr && (!options_.training || dropout->rate == 0)) return sources[0];
    if (sources.size() < 2) return add_node(layer, sources);
    ValueId joined = sources[0];
    for (size_t i = 1; i < sources.size(); ++i) joined = join(layer, joined, sources[i]);
    return joined;
  }

  /// The first token of `value`, or `value` itself if it is that already.
  ValueId first_token(const Layer& reader, ValueId value) {
    if (shapes_[value].size() == 1) return value;
    const auto [known, is_new] = first_tokens_.try_emplace(value);
    if (is_new) known->second = add_node({reader.name, TokenPool{}}, {value});
    return known->second;
  }

  Network finish() && { return std::move(network_); }

 private:
  /// Each layer of a DenseNet concatenates what the one before it did and one value more, so beginnings are shared.
  ValueId join(const Layer& layer, ValueId left, ValueId right) {
    const auto* concat = std::get_if<Concat>(&layer.op);
    if (concat == nullptr) return add_node(layer, {left, right});
    const auto [known, is_new] = concatenations_.try_emplace({left, right, concat->axis});
    if (is_new) known->second = add_node(layer, {left, right});
    return known->second;
  }

  ValueId add_node(const Layer& layer, const std::vector<ValueId>& sources) {
    Node node{layer.name, layer.op, sources};
    if (!sources.empty()) node.input = shapes_[sources[0]];
    if (sources.size() > 1) node.other = shapes_[sources[1]];
    shapes_.push_back(output_shape(node.op, node.input, node.other));
    for (const ParameterSpec& spec : parameters_of(node.op, node.input))
      node.tensor_names[spec.role] = layer.tensor_name(spec.role);
    if (Window* window = window_of(node.op)) {
      *window = window->as_plane(node.input);
      node.input = as_image(node.input);
    }
    if (auto* norm = std::get_if<BatchNorm>(&node.op)) {
      norm->frozen = options_.frozen.contains(layer.tensor_name(Role::Weight)) &&
                     options_.frozen.contains(layer.tensor_name(Role::Bias));
    }
    network_.nodes.push_back(std::move(node));
    return shapes_.size() - 1;
  }

  const PlanOptions& options_;
  Network network_;
  std::vector<Shape> shapes_;
  std::map<std::tuple<ValueId, ValueId, int64_t>, ValueId> concatenations_;
  std::map<ValueId, ValueId> first_tokens_;
};

/// For each layer, whether it need only see the first token of its inputs. In a classifier on the first token, that
/// holds for all that follows the last attention.
std::vector<bool> needs_only_first_token(const Graph& graph, const std::vector<Wiring>& wirings) {
  const size_t inputs = graph.inputs.size();
  std::vector<bool> is_read_whole(inputs + wirings.size());
  is_read_whole.back() = true;
  std::vector<bool> needs_first(wirings.size());
  for (size_t i = wirings.size(); i-- > 0;) {
    const Op& op = graph.layers[i].op;
    const Wiring& wiring = wirings[i];
    const auto is_alike = [&](ValueId source) {
      return (source < inputs ? graph.inputs[source].shape : wirings[source - inputs].output) == wiring.input;
    };
    const auto* pool = std::get_if<TokenPool>(&op);
    needs_first[i] = pool != nullptr ? pool->kind == TokenPoolKind::First && pool->skip == 0 && !pool->is_masked
                                     : !is_read_whole[inputs + i] && std::ranges::all_of(wiring.sources, is_alike) &&
                                           (is_any<Dropout>(op) || is_tokenwise(op, wiring.input, wiring.input));
    for (const ValueId source : wiring.sources) is_read_whole[source] = is_read_whole[source] || !needs_first[i];
  }
  return needs_first;
}

/// By value.
std::vector<int> count_readers(const Network& network) {
  std::vector<int> readers(network.value_of(network.nodes.size()));
  for (const Node& node : network.nodes) {
    for (const ValueId source : node.sources) ++readers[source];
  }
  return readers;
}

/// max(f(x)) is f(max(x)) when f never falls.
void pool_before_activations(Network& network) {
  const std::vector<int> readers = count_readers(network);
  for (Node& pool : network.nodes) {
    if (!std::holds_alternative<MaxPool>(pool.op) || network.is_input(pool.sources[0]) || readers[pool.sources[0]] > 1)
      continue;
    Node& before = network.nodes[network.node_of(pool.sources[0])];
    const auto* activation = std::get_if<Activation>(&before.op);
    if (activation == nullptr || !activation->is_monotonic()) continue;
    before.input = output_shape(pool.op, pool.input);
    std::swap(before.sources, pool.sources);
    std::swap(before, pool);
  }
}

}  // namespace

std::vector<size_t> Network::sharers_of(size_t node) const {
  if (!is_any<Dense, Embedding>(nodes[node].op)) return {node};
  std::vector<size_t> sharers;
  for (size_t other = 0; other < nodes.size(); ++other) {
    if (is_any<Dense, Embedding>(nodes[other].op) && nodes[other].tensor_names == nodes[node].tensor_names)
      sharers.push_back(other);
  }
  return sharers;
}

size_t prefix_candidates(const Network& network) {
  const std::vector<int> readers = count_readers(network);
  const auto follows = [&](size_t node) {
    return readers[node] == 1 && network.nodes[node].sources == std::vector<ValueId>{node};
  };
  if (network.inputs.size() > 1 || !follows(0)) return 0;
  if (std::holds_alternative<Dense>(network.nodes[0].op))
    return network.nodes[0].input.size() == 1 && network.sharers_of(0).size() == 1 ? 1 : 0;
  const auto keeps_background = [](const Node& node) {
    if (const auto* conv = std::get_if<Conv>(&node.op)) return conv->groups == 1;
    return std::holds_alternative<MaxPool>(node.op) || std::holds_alternative<AvgPool>(node.op) ||
           (std::holds_alternative<Activation>(node.op) && node.input.size() == 3);
  };
  size_t count = 0;
  while (follows(count) && keeps_background(network.nodes[count])) ++count;
  return count;
}

Network rewrite(const Graph& graph, const Loss& loss, const PlanOptions& options) {
  NetworkBuilder builder(graph, options);
  std::vector<ValueId> rewritten(graph.inputs.size());
  std::iota(rewritten.begin(), rewritten.end(), 0);
  const std::vector<Wiring> wirings = wire(graph);
  const std::vector<bool> needs_first = needs_only_first_token(graph, wirings);
  for (size_t i = 0; i < wirings.size(); ++i) {
    const Layer& layer = graph.layers[i];
    const bool pools_first = needs_first[i] && options.allows(Optimization::PoolFirst);
    std::vector<ValueId> sources;
    for (const ValueId source : wirings[i].sources)
      sources.push_back(pools_first ? builder.first_token(layer, rewritten[source]) : rewritten[source]);
    rewritten.push_back(pools_first && is_any<TokenPool>(layer.op) ? sources[0] : builder.add(layer, sources));
  }
  builder.add({"loss", loss}, {rewritten.back()});
  Network network = std::move(builder).finish();
  if (options.allows(Optimization::PoolFirst)) pool_before_activations(network);
  return network;
}

}  // namespace convoy
