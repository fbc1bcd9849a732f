#include <algorithm>

#include "base/text.h"
#include "hub/families/family.h"

namespace convoy::hub {
namespace {

struct PatchEmbeddings {
  Shape image;
  Shape patch;
  double dropout = 0;
  std::string projection_module = "embeddings.patch_embeddings.projection";
  std::string class_tensor = "embeddings.cls_token";
  std::string positions_tensor = "embeddings.position_embeddings";
};

void start_with_patches(Network& network, const PatchEmbeddings& embeddings, int64_t width) {
  const Window::Pair patch{embeddings.patch[0], embeddings.patch[1]};
  const Shape grid{embeddings.image[1] / patch[0], embeddings.image[2] / patch[1]};
  network.graph.input_shape() = embeddings.image;
  add_base_layer(network, {"embeddings.patches", Conv{width, {patch, patch}}}, embeddings.projection_module);
  add_layer(network, {"embeddings.sequence", Reshape{.shape = {width, -1}}});
  add_base_layer(network, {"embeddings.class", Constant{.shape = {width, 1}}}, embeddings.class_tensor,
                 Storage::ClassToken);
  add_layer(network, {"embeddings.concat", Concat{.axis = 1}, {"embeddings.class", "embeddings.sequence"}});
  const Positions positions{.count = 1 + element_count(grid), .stored_grid = grid, .grid = grid};
  add_base_layer(network, {"embeddings.positions", positions}, embeddings.positions_tensor, Storage::PositionTable);
  add_layer(network, {"embeddings.dropout", Dropout{.rate = embeddings.dropout}});
}

/// Adds the embeddings that ViT and DINOv2 share, and returns the settings of their blocks that they share.
TransformerBlocks start_like_vit(Network& network, Settings& config, int64_t usual_patch, double usual_epsilon) {
  constexpr int64_t kMostChannels = 1024;
  TransformerBlocks blocks = read_blocks(config);
  blocks.norm = layer_norm(config.positive("layer_norm_eps", usual_epsilon));
  blocks.has_qkv_bias = config.flag("qkv_bias", true);
  blocks.attention.dropout = config.rate("attention_probs_dropout_prob", 0);
  blocks.attention_branch_dropout = config.rate("hidden_dropout_prob", 0);
  const Shape size = config.sizes("image_size", 2, {224, 224});
  start_with_patches(network,
                     {{config.whole("num_channels", 3, 1, kMostChannels), size[0], size[1]},
                      config.sizes("patch_size", 2, {usual_patch, usual_patch}),
                      blocks.attention_branch_dropout},
                     blocks.width);
  return blocks;
}

int64_t read_mlp_width(Settings& config, int64_t width) {
  constexpr double kMostRatio = 256;
  const double ratio = config.positive("mlp_ratio", 4);
  if (ratio > kMostRatio) throw config.invalid("mlp_ratio", "at most 256");
  return std::max<int64_t>(1, static_cast<int64_t>(ratio * static_cast<double>(width)));
}

Module vit_qkv() { return {{"attention.attention.query", "attention.attention.key", "attention.attention.value"}}; }

struct TimmVitSize {
  std::string_view name;
  int64_t layers;
  int64_t width;
  int64_t heads;
};

constexpr std::array<TimmVitSize, 5> kTimmVitSizes{{{"tiny", 12, 192, 3},
                                                    {"small", 12, 384, 6},
                                                    {"base", 12, 768, 12},
                                                    {"large", 24, 1024, 16},
                                                    {"huge", 32, 1280, 16}}};

}  // namespace

Network describe_vit(Settings& config, Task /*task*/) {
  Network network{.family = "ViT", .task_class = "ViTForImageClassification", .prefix = "vit.", .processor = "ViT"};
  TransformerBlocks blocks = start_like_vit(network, config, 16, 1e-12);
  blocks.mlp_width = config.whole("intermediate_size", 3072);
  blocks.mlp_branch_dropout = blocks.attention_branch_dropout;
  config.ignore("encoder_stride pooler_output_size pooler_act");
  add_blocks(network, blocks, "encoder.layer",
             {{"attention.norm", {{"layernorm_before"}}},
              {"attention.qkv", vit_qkv()},
              {"attention.out", {{"attention.output.dense"}}},
              {"mlp.norm", {{"layernorm_after"}}},
              {"mlp.up", {{"intermediate.dense"}}},
              {"mlp.down", {{"output.dense"}}}});
  add_base_layer(network, {"norm", blocks.norm}, "layernorm");
  add_layer(network, {"pool", TokenPool{}});
  add_head_layer(network, "head.out", {.init_std = blocks.init_std}, "classifier");
  return network;
}

Network describe_dinov2(Settings& config, Task /*task*/) {
  Network network{.family = "DINOv2",
                  .task_class = "Dinov2ForImageClassification",
                  .prefix = "dinov2.",
                  .processor = "Bit",
                  .resizes_positions = true};
  TransformerBlocks blocks = start_like_vit(network, config, 14, 1e-6);
  blocks.mlp_width = read_mlp_width(config, blocks.width);
  blocks.layer_scale = static_cast<float>(config.positive("layerscale_value", 1));
  config.require("drop_path_rate", "0");
  config.require("use_swiglu_ffn", "false");
  config.ignore("use_mask_token apply_layernorm reshape_hidden_states out_features out_indices stage_names");
  add_blocks(network, blocks, "encoder.layer",
             {{"attention.norm", {{"norm1"}}},
              {"attention.qkv", vit_qkv()},
              {"attention.out", {{"attention.output.dense"}}},
              {"attention.scale", {{"layer_scale1.lambda1"}, Storage::Vector}},
              {"mlp.norm", {{"norm2"}}},
              {"mlp.up", {{"mlp.fc1"}}},
              {"mlp.down", {{"mlp.fc2"}}},
              {"mlp.scale", {{"layer_scale2.lambda1"}, Storage::Vector}}});
  add_base_layer(network, {"norm", blocks.norm}, "layernorm");
  add_layer(network, {"pool.class", TokenPool{}});
  add_layer(network, {"pool.patches", TokenPool{.kind = TokenPoolKind::Mean, .skip = 1}, {"norm"}});
  add_layer(network, {"pool", Concat{}, {"pool.class", "pool.patches"}});
  add_head_layer(network, "head.out", {.init_std = blocks.init_std}, "classifier");
  return network;
}

std::optional<Network> describe_timm_vit(const std::string& name, Settings& config, Settings& arguments) {
  const std::vector<std::string_view> words = split(name, '_');  // as in vit_base_patch16_224
  if (words.size() != 4 || !is_one_of(words[0], "vit", "deit") || !is_one_of(words[3], "224", "384", "dinov2") ||
      !is_one_of(words[2], "patch8", "patch14", "patch16", "patch32"))
    return std::nullopt;
  const auto* const size = std::ranges::find(kTimmVitSizes, words[1], &TimmVitSize::name);
  if (size == kTimmVitSizes.end()) return std::nullopt;
  const int64_t patch = parse_integer(words[2].substr(std::string_view("patch").size())).value();

  Network network{.family = "timm's " + name};
  TransformerBlocks blocks = read_blocks(
      arguments, {{"depth", size->layers}, {"embed_dim", size->width}, {"num_heads", size->heads}, {nullptr, nullptr}});
  blocks.norm = layer_norm(1e-6);
  blocks.mlp_width = read_mlp_width(arguments, blocks.width);
  blocks.has_qkv_bias = arguments.flag("qkv_bias", true);
  blocks.attention.dropout = arguments.rate("attn_drop_rate", 0);
  if (words[3] == "dinov2" || arguments.find("init_values") != nullptr)
    blocks.layer_scale = static_cast<float>(arguments.positive("init_values", 1e-5));
  arguments.require("proj_drop_rate", "0");
  for (Settings* settings : {&config, &arguments}) settings->require("global_pool", R"("token")");

  const Shape image = timm_input_shape(config, arguments);
  const Shape sides = arguments.sizes("img_size", 2, {image[1], image[2]});
  start_with_patches(network,
                     {{image[0], sides[0], sides[1]},
                      arguments.sizes("patch_size", 2, {patch, patch}),
                      arguments.rate("pos_drop_rate", 0),
                      "patch_embed.proj",
                      "cls_token",
                      "pos_embed"},
                     blocks.width);
  add_blocks(network, blocks, "blocks",
             {{"attention.norm", {{"norm1"}}},
              {"attention.qkv", {{"attn.qkv"}}},
              {"attention.out", {{"attn.proj"}}},
              {"attention.scale", {{"ls1.gamma"}, Storage::Vector}},
              {"mlp.norm", {{"norm2"}}},
              {"mlp.up", {{"mlp.fc1"}}},
              {"mlp.down", {{"mlp.fc2"}}},
              {"mlp.scale", {{"ls2.gamma"}, Storage::Vector}}});
  add_base_layer(network, {"norm", blocks.norm}, "norm");
  add_layer(network, {"pool", TokenPool{}});
  add_layer(network, {"head.dropout", Dropout{.rate = arguments.rate("drop_rate", 0)}});
  add_head_layer(network, "head.out", {.init_std = blocks.init_std}, "head");
  return network;
}

}  // namespace convoy::hub
