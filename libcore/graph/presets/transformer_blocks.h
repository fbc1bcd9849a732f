#pragma once

#include <optional>

#include "graph/graph.h"

namespace convoy {

/// The settings in which the blocks of transformers differ.
struct TransformerBlocks {
  int64_t layers = 0;
  int64_t width = 0;
  int64_t head_width = 0;
  int64_t mlp_width = 0;
  Attention attention;  ///< add_transformer_blocks() sets `is_masked`.
  std::optional<Rotary> rotary;
  Op norm = LayerNorm{};
  bool is_pre_norm = true;  ///< Whether a norm comes before each branch, as in GPT-2, or after each sum, as in BERT.
  ActivationKind activation = ActivationKind::Gelu;
  bool is_gated = false;  ///< Whether the MLP is down(activation(gate(x)) * up(x)).
  bool has_qkv_bias = true;
  bool has_out_bias = true;
  bool has_mlp_bias = true;
  std::optional<float> layer_scale;  ///< The initial value of a learnt factor on each feature of each branch.
  double attention_branch_dropout = 0;
  double mlp_branch_dropout = 0;
  double init_std = 0.02;  ///< See Dense.
};

/// Appends the blocks to `graph`, whose last layer must give [width, tokens]. `mask` names the tokens' mask, or is
/// empty. Dropout layers are added at a rate of 0 too, so that --dropout can set them.
///
/// The layers of block N that have weights are "blocks.N." and then: attention.norm, attention.qkv, attention.out,
/// attention.scale, mlp.norm, mlp.gate, mlp.up, mlp.down and mlp.scale. A scale's weight is [width, 1].
void add_transformer_blocks(const TransformerBlocks& blocks, const std::string& mask, Graph& graph);

}  // namespace convoy
