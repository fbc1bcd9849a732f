#include <algorithm>
#include <cmath>
#include <numbers>

#include "hub/families/family.h"

namespace convoy::hub {
namespace {

void add_decoder_head(Network& network, Task task, bool is_tied, const TransformerBlocks& blocks) {
  Dense dense{.bias = false, .init_std = blocks.init_std};
  if (task == Task::Classification) {
    add_layer(network, {"pool", TokenPool{.kind = TokenPoolKind::Last, .is_masked = true}, {"norm", kTokenMaskName}});
    return add_head_layer(network, "head.out", dense, "score");
  }
  dense.outputs = network.vocabulary;
  add_head_layer(network, "head.out", dense, "lm_head");
  if (is_tied)
    network.graph.layers.back().tensor_names[Role::Weight] = network.graph.layers[0].tensor_name(Role::Weight);
}

/// The frequencies of a rope_type other than the default. Llama 3 slows only those with long waves.
std::vector<float> scaled_frequencies(Settings& rope, bool is_llama3, double base, int64_t head_width) {
  const double factor = rope.positive("factor", 1);
  const double low = is_llama3 ? rope.positive("low_freq_factor", 1) : 0;
  const double high = is_llama3 ? rope.positive("high_freq_factor", 4) : 0;
  if (is_llama3 && (high <= low || rope.find("original_max_position_embeddings") == nullptr))
    throw rope.invalid(high <= low ? "high_freq_factor" : "original_max_position_embeddings",
                       high <= low ? "above low_freq_factor" : "given");
  const auto context = static_cast<double>(rope.whole("original_max_position_embeddings", 1));
  std::vector<float> frequencies;
  for (int64_t i = 0; i < head_width / 2; ++i) {
    const double plain = std::pow(base, -2 * static_cast<double>(i) / static_cast<double>(head_width));
    const double turns = context * plain / (2 * std::numbers::pi);
    const double kept = is_llama3 ? std::clamp((turns - low) / (high - low), 0.0, 1.0) : 0;
    frequencies.push_back(static_cast<float>(plain * (kept + (1 - kept) / factor)));
  }
  return frequencies;
}

Rotary read_rotary(Settings& config, int64_t head_width) {
  config.require("rope_interleaved", "false");
  config.require("partial_rotary_factor", "1");
  // transformers 5 writes rope_parameters, with the base in it.
  Settings rope = config.group(config.find("rope_scaling") != nullptr ? "rope_scaling" : "rope_parameters");
  rope.require("partial_rotary_factor", "1");
  Rotary rotary;
  rotary.base = rope.positive("rope_theta", config.positive("rope_theta", rotary.base));
  const std::string type = rope.word("rope_type", rope.word("type", "default"));
  if (!is_one_of(type, "default", "linear", "llama3"))
    throw rope.unsupported(rope.find("rope_type") != nullptr ? "rope_type" : "type", "default, linear and llama3");
  if (type != "default") rotary.frequencies = scaled_frequencies(rope, type == "llama3", rotary.base, head_width);
  rope.refuse_rest();
  return rotary;
}

}  // namespace

Network describe_gpt2(Settings& config, Task task) {
  Network network{.family = "GPT-2",
                  .task_class = task == Task::NextToken ? "GPT2LMHeadModel" : "GPT2ForSequenceClassification",
                  .prefix = "transformer."};
  TransformerBlocks blocks =
      read_blocks(config, {{"n_layer", 12}, {"n_embd", 768}, {"n_head", 12}, {"activation_function", "gelu_new"}});
  blocks.mlp_width = config.whole("n_inner", 4 * blocks.width);
  blocks.norm = layer_norm(config.positive("layer_norm_epsilon", 1e-5));
  blocks.attention.is_causal = true;
  blocks.attention.dropout = config.rate("attn_pdrop", 0.1);
  blocks.attention.scale = config.flag("scale_attn_weights", true) ? 0 : 1;
  blocks.attention_branch_dropout = blocks.mlp_branch_dropout = config.rate("resid_pdrop", 0.1);
  config.require("scale_attn_by_inverse_layer_idx", "false");
  config.require("n_special", "0");
  config.ignore(
      "n_ctx reorder_and_upcast_attn predict_special_tokens summary_type summary_use_proj summary_activation "
      "summary_proj_to_labels summary_first_dropout");

  start_with_tokens(network, config.whole("vocab_size", 50257), blocks, "wte");
  add_base_layer(network, {"embeddings.positions", Positions{.count = config.whole("n_positions", 1024)}}, "wpe");
  add_layer(network, {"embeddings.dropout", Dropout{.rate = config.rate("embd_pdrop", 0.1)}});
  add_blocks(network, blocks, "h",
             {{"attention.norm", {{"ln_1"}}},
              {"attention.qkv", {{"attn.c_attn"}, Storage::Conv1D}},
              {"attention.out", {{"attn.c_proj"}, Storage::Conv1D}},
              {"mlp.norm", {{"ln_2"}}},
              {"mlp.up", {{"mlp.c_fc"}, Storage::Conv1D}},
              {"mlp.down", {{"mlp.c_proj"}, Storage::Conv1D}}});
  add_base_layer(network, {"norm", blocks.norm}, "ln_f");
  add_decoder_head(network, task, config.flag("tie_word_embeddings", true), blocks);
  return network;
}

Network describe_llama(Settings& config, Task task) {
  constexpr int64_t kMostHeadWidth = int64_t{1} << 16;
  Network network{.family = "Llama",
                  .task_class = task == Task::NextToken ? "LlamaForCausalLM" : "LlamaForSequenceClassification",
                  .prefix = "model."};
  TransformerBlocks blocks = read_blocks(
      config, {{"num_hidden_layers", 32}, {"hidden_size", 4096}, {"num_attention_heads", 32}, {"hidden_act", "silu"}});
  blocks.mlp_width = config.whole("intermediate_size", 11008);
  blocks.is_gated = true;
  blocks.head_width = config.whole("head_dim", blocks.head_width, 2, kMostHeadWidth);
  blocks.attention.kv_heads = config.whole("num_key_value_heads", blocks.attention.heads);
  if (blocks.attention.heads % blocks.attention.kv_heads != 0)
    throw config.invalid("num_key_value_heads", "a divisor of num_attention_heads");
  blocks.attention.is_causal = true;
  blocks.attention.dropout = config.rate("attention_dropout", 0);
  blocks.rotary = read_rotary(config, blocks.head_width);
  blocks.norm = LayerNorm::rms(config.positive("rms_norm_eps", 1e-6));
  blocks.has_qkv_bias = blocks.has_out_bias = config.flag("attention_bias", false);
  blocks.has_mlp_bias = config.flag("mlp_bias", false);
  config.ignore("max_position_embeddings pretraining_tp is_llama_config");

  start_with_tokens(network, config.whole("vocab_size", 32000), blocks, "embed_tokens");
  add_blocks(network, blocks, "layers",
             {{"attention.norm", {{"input_layernorm"}}},
              {"attention.qkv", {{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}}},
              {"attention.out", {{"self_attn.o_proj"}}},
              {"mlp.norm", {{"post_attention_layernorm"}}},
              {"mlp.gate", {{"mlp.gate_proj"}}},
              {"mlp.up", {{"mlp.up_proj"}}},
              {"mlp.down", {{"mlp.down_proj"}}}});
  add_base_layer(network, {"norm", blocks.norm}, "norm");
  add_decoder_head(network, task, config.flag("tie_word_embeddings", false), blocks);
  return network;
}

}  // namespace convoy::hub
