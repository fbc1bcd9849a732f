#pragma once

#include <optional>

#include "graph/presets/transformer_blocks.h"
#include "hub/network.h"
#include "hub/settings.h"

// Each family reads its settings, lists its layers, and names the module that stores each layer's weights.

namespace convoy::hub {

Network describe_bert(Settings& config, Task task);
Network describe_roberta(Settings& config, Task task);
Network describe_distilbert(Settings& config, Task task);
Network describe_gpt2(Settings& config, Task task);
Network describe_llama(Settings& config, Task task);
Network describe_vit(Settings& config, Task task);
Network describe_dinov2(Settings& config, Task task);
Network describe_resnet(Settings& config, Task task);

/// Nothing if timm's architecture `name` is of another kind. `arguments` are the config's model_args.
std::optional<Network> describe_timm_resnet(const std::string& name, Settings& config, Settings& arguments);
std::optional<Network> describe_timm_vit(const std::string& name, Settings& config, Settings& arguments);

/// Appends a layer without weights.
void add_layer(Network& network, const Layer& layer);

/// Appends a layer whose weights are in the base model's module `name`.
void add_base_layer(Network& network, const Layer& layer, const std::string& name, Storage storage = Storage::Module);

/// Appends a dense layer whose weights are in the module `name`, outside the base model.
void add_head_layer(Network& network, const std::string& layer, const Dense& dense, const std::string& name);

/// Appends the blocks. Block N is the base model's module "`list`.N", and `modules` names what lies in it, by our
/// layers' names within a block.
void add_blocks(Network& network, const TransformerBlocks& blocks, const std::string& list,
                const std::map<std::string, Module>& modules);

/// A network for text that so far has only its token embedding, which is the base model's module `name`.
void start_with_tokens(Network& network, int64_t vocabulary, const TransformerBlocks& blocks, const std::string& name);

/// The keys and defaults of the settings that all transformers have.
struct BlockKeys {
  std::pair<const char*, int64_t> layers{"num_hidden_layers", 12};
  std::pair<const char*, int64_t> width{"hidden_size", 768};
  std::pair<const char*, int64_t> heads{"num_attention_heads", 12};
  std::pair<const char*, const char*> activation{"hidden_act", "gelu"};  ///< timm has no key for it
};

/// Reads those settings, and initializer_range.
TransformerBlocks read_blocks(Settings& config, const BlockKeys& keys = {});

LayerNorm layer_norm(double epsilon);

/// timm's [channels, height, width] of an image.
Shape timm_input_shape(Settings& config, Settings& arguments);

}  // namespace convoy::hub
