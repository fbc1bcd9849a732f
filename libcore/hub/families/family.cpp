#include "hub/families/family.h"

#include <fmt/format.h>

namespace convoy::hub {
namespace {

ActivationKind read_activation(Settings& config, const char* key, const char* usual) {
  using enum ActivationKind;
  const std::map<std::string, ActivationKind> known{{"gelu", Gelu},
                                                    {"gelu_python", Gelu},
                                                    {"gelu_new", GeluTanh},
                                                    {"gelu_fast", GeluTanh},
                                                    {"gelu_pytorch_tanh", GeluTanh},
                                                    {"relu", Relu},
                                                    {"silu", Silu},
                                                    {"swish", Silu}};
  const auto found = known.find(config.word(key, usual));
  if (found == known.end()) throw config.unsupported(key, "gelu, its tanh forms, relu and silu");
  return found->second;
}

}  // namespace

void add_layer(Network& network, const Layer& layer) { network.graph.layers.push_back(layer); }

void add_base_layer(Network& network, const Layer& layer, const std::string& name, Storage storage) {
  add_layer(network, layer);
  network.modules[layer.name] = {{network.prefix + name}, storage};
}

void add_head_layer(Network& network, const std::string& layer, const Dense& dense, const std::string& name) {
  add_layer(network, {layer, dense});
  network.modules[layer] = {{name}};
}

void add_blocks(Network& network, const TransformerBlocks& blocks, const std::string& list,
                const std::map<std::string, Module>& modules) {
  add_transformer_blocks(blocks, network.vocabulary > 0 ? kTokenMaskName : "", network.graph);
  network.heads = static_cast<const Heads&>(blocks.attention);
  for (int64_t block = 0; block < blocks.layers; ++block) {
    for (const auto& [layer, module] : modules) {
      Module& own = network.modules[fmt::format("blocks.{}.{}", block, layer)] = module;
      for (std::string& name : own.names) name = fmt::format("{}{}.{}.{}", network.prefix, list, block, name);
    }
  }
}

void start_with_tokens(Network& network, int64_t vocabulary, const TransformerBlocks& blocks, const std::string& name) {
  network.vocabulary = vocabulary;
  network.graph.inputs = {{kTokenIdsName, {2}}, {kTokenMaskName, {1, 2}}, {kTokenTypesName, {2}}};
  add_base_layer(network,
                 {"embeddings.tokens", Embedding{.categories = vocabulary, .width = blocks.width}, {kTokenIdsName}},
                 name);
}

TransformerBlocks read_blocks(Settings& config, const BlockKeys& keys) {
  constexpr int64_t kMostBlocks = 200;  // a Graph has room for these
  constexpr int64_t kMostWidth = int64_t{1} << 16;
  TransformerBlocks blocks{.layers = config.whole(keys.layers.first, keys.layers.second, 1, kMostBlocks),
                           .width = config.whole(keys.width.first, keys.width.second, 1, kMostWidth)};
  const int64_t heads = config.whole(keys.heads.first, keys.heads.second);
  if (blocks.width % heads != 0)
    throw config.invalid(keys.heads.first, fmt::format("a divisor of the width, {}", blocks.width));
  blocks.attention.heads = blocks.attention.kv_heads = heads;
  blocks.head_width = blocks.width / heads;
  if (keys.activation.first == nullptr) return blocks;
  blocks.activation = read_activation(config, keys.activation.first, keys.activation.second);
  blocks.init_std = config.positive("initializer_range", blocks.init_std);
  return blocks;
}

LayerNorm layer_norm(double epsilon) { return {{.epsilon = epsilon}}; }

Shape timm_input_shape(Settings& config, Settings& arguments) {
  constexpr int64_t kMostChannels = 1024;
  Shape shape = config.group("pretrained_cfg").sizes("input_size", 3, {3, 224, 224});
  shape[0] = arguments.whole("in_chans", shape[0], 1, kMostChannels);
  return shape;
}

}  // namespace convoy::hub
