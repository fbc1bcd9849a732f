#include "hub/families/family.h"

namespace convoy::hub {
namespace {

struct EncoderEmbeddings {
  int64_t vocabulary = 0;
  Positions positions;
  int64_t token_types = 0;
  double dropout = 0;
};

void add_encoder_embeddings(Network& network, const EncoderEmbeddings& embeddings, const TransformerBlocks& blocks) {
  start_with_tokens(network, embeddings.vocabulary, blocks, "embeddings.word_embeddings");
  if (embeddings.token_types > 0) {
    const Embedding types{.categories = embeddings.token_types, .width = blocks.width};
    add_base_layer(network, {"embeddings.types", types, {kTokenTypesName}}, "embeddings.token_type_embeddings");
    add_layer(network, {"embeddings.add", Add{}, {"embeddings.tokens", "embeddings.types"}});
  }
  add_base_layer(network, {"embeddings.positions", embeddings.positions}, "embeddings.position_embeddings");
  add_base_layer(network, {"embeddings.norm", blocks.norm}, "embeddings.LayerNorm");
  add_layer(network, {"embeddings.dropout", Dropout{.rate = embeddings.dropout}});
}

struct EncoderHead {
  std::string hidden_module;
  ActivationKind activation = ActivationKind::Tanh;
  double dropout = 0;
  bool drops_pooled = false;
  std::string output_module = "classifier";
};

void add_encoder_head(Network& network, const EncoderHead& head, const TransformerBlocks& blocks) {
  add_layer(network, {"pool", TokenPool{.kind = TokenPoolKind::First}});
  if (head.drops_pooled) add_layer(network, {"head.pool_dropout", Dropout{.rate = head.dropout}});
  add_head_layer(network, "head.hidden", {.outputs = blocks.width, .init_std = blocks.init_std}, head.hidden_module);
  add_layer(network, {"head.activation", Activation::usual(head.activation)});
  add_layer(network, {"head.dropout", Dropout{.rate = head.dropout}});
  add_head_layer(network, "head.out", {.init_std = blocks.init_std}, head.output_module);
}

/// BERT and RoBERTa differ in their heads, and in the first position that they use.
Network bert_like(Network network, Settings& config, EncoderEmbeddings embeddings, EncoderHead head) {
  TransformerBlocks blocks = read_blocks(config);
  blocks.is_pre_norm = false;
  blocks.mlp_width = config.whole("intermediate_size", 3072);
  blocks.norm = layer_norm(config.positive("layer_norm_eps", 1e-12));
  blocks.attention.dropout = config.rate("attention_probs_dropout_prob", 0.1);
  embeddings.dropout = config.rate("hidden_dropout_prob", 0.1);
  blocks.attention_branch_dropout = blocks.mlp_branch_dropout = embeddings.dropout;
  embeddings.vocabulary = config.whole("vocab_size", embeddings.vocabulary);
  embeddings.positions.count = config.whole("max_position_embeddings", 512);
  embeddings.token_types = config.whole("type_vocab_size", 2);
  head.dropout = config.rate("classifier_dropout", embeddings.dropout);
  config.require("position_embedding_type", R"("absolute")");
  config.ignore(
      "directionality pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head "
      "pooler_type sbert_ce_default_activation_function sentence_transformers");

  add_encoder_embeddings(network, embeddings, blocks);
  add_blocks(network, blocks, "encoder.layer",
             {{"attention.qkv", {{"attention.self.query", "attention.self.key", "attention.self.value"}}},
              {"attention.out", {{"attention.output.dense"}}},
              {"attention.norm", {{"attention.output.LayerNorm"}}},
              {"mlp.up", {{"intermediate.dense"}}},
              {"mlp.down", {{"output.dense"}}},
              {"mlp.norm", {{"output.LayerNorm"}}}});
  add_encoder_head(network, head, blocks);
  return network;
}

}  // namespace

Network describe_bert(Settings& config, Task /*task*/) {
  return bert_like({.family = "BERT", .task_class = "BertForSequenceClassification", .prefix = "bert."}, config,
                   {.vocabulary = 30522}, {.hidden_module = "bert.pooler.dense"});
}

Network describe_roberta(Settings& config, Task /*task*/) {
  return bert_like({.family = "RoBERTa", .task_class = "RobertaForSequenceClassification", .prefix = "roberta."},
                   config, {.vocabulary = 50265, .positions = {.first = config.whole("pad_token_id", 1, 0) + 1}},
                   {.hidden_module = "classifier.dense", .drops_pooled = true, .output_module = "classifier.out_proj"});
}

Network describe_distilbert(Settings& config, Task /*task*/) {
  Network network{.family = "DistilBERT", .task_class = "DistilBertForSequenceClassification", .prefix = "distilbert."};
  TransformerBlocks blocks =
      read_blocks(config, {{"n_layers", 6}, {"dim", 768}, {"n_heads", 12}, {"activation", "gelu"}});
  blocks.is_pre_norm = false;
  blocks.mlp_width = config.whole("hidden_dim", 3072);
  blocks.norm = layer_norm(1e-12);
  blocks.attention.dropout = config.rate("attention_dropout", 0.1);
  blocks.mlp_branch_dropout = config.rate("dropout", 0.1);
  config.require("sinusoidal_pos_embds", "false");
  config.ignore("qa_dropout tie_weights_");

  add_encoder_embeddings(network,
                         {.vocabulary = config.whole("vocab_size", 30522),
                          .positions = {.count = config.whole("max_position_embeddings", 512)},
                          .dropout = blocks.mlp_branch_dropout},
                         blocks);
  add_blocks(network, blocks, "transformer.layer",
             {{"attention.qkv", {{"attention.q_lin", "attention.k_lin", "attention.v_lin"}}},
              {"attention.out", {{"attention.out_lin"}}},
              {"attention.norm", {{"sa_layer_norm"}}},
              {"mlp.up", {{"ffn.lin1"}}},
              {"mlp.down", {{"ffn.lin2"}}},
              {"mlp.norm", {{"output_layer_norm"}}}});
  add_encoder_head(network, {"pre_classifier", ActivationKind::Relu, config.rate("seq_classif_dropout", 0.2)}, blocks);
  return network;
}

}  // namespace convoy::hub
