#include "hub/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "graph/connections.h"
#include "hub/families/family.h"

namespace convoy::hub {
namespace {

struct Family {
  std::string_view model_type;
  Network (*describe)(Settings&, Task);
  bool predicts_next_token = false;
};

constexpr std::array<Family, 8> kFamilies{{{"bert", describe_bert},
                                           {"dinov2", describe_dinov2},
                                           {"distilbert", describe_distilbert},
                                           {"gpt2", describe_gpt2, true},
                                           {"llama", describe_llama, true},
                                           {"resnet", describe_resnet},
                                           {"roberta", describe_roberta},
                                           {"vit", describe_vit}}};

constexpr const char* kLabelKeys = "architectures id2label label2id num_labels problem_type";  // see stored_head.h

/// Records of where a model came from, how to run it in Python, and how to generate text with it.
constexpr const char* kHarmlessKeys =
    "transformers_version transformers.js_config name_or_path finetuning_task task_specific_params tokenizer_class "
    "torch_dtype dtype attn_implementation use_cache gradient_checkpointing chunk_size_feed_forward torchscript "
    "use_bfloat16 tf_legacy_loss return_dict output_past output_attentions output_hidden_states tie_word_embeddings "
    "bos_token_id eos_token_id eos_token_ids pad_token_id sep_token_id cls_token_id unk_token_id mask_token_id "
    "decoder_start_token_id forced_bos_token_id forced_eos_token_id prefix max_length min_length do_sample "
    "early_stopping num_beams num_beam_groups diversity_penalty temperature top_k top_p typical_p repetition_penalty "
    "length_penalty no_repeat_ngram_size encoder_no_repeat_ngram_size bad_words_ids num_return_sequences output_scores "
    "return_dict_in_generate remove_invalid_values exponential_decay_length_penalty suppress_tokens "
    "begin_suppress_tokens";

Error unknown_family(const std::string& problem) {
  std::vector<std::string_view> types;
  for (const Family& family : kFamilies) types.push_back(family.model_type);
  return Error(problem, fmt::format("the families are {}, and timm's plain ResNets, ResNeXts and ViTs; see "
                                    "convoy-hugging-face(7), or convoy-onnx(7) for other networks",
                                    fmt::join(types, ", ")));
}

Error not_causal(const Network& network) {
  return Error(fmt::format("{} cannot predict next tokens{}", network.family,
                           network.vocabulary > 0 ? ", since each token sees those after it" : ""),
               "use a GPT-2 or Llama model, or shard the data with a target");
}

Network describe_timm(Settings& config) {
  const std::string name = config.word("architecture", "");
  Settings arguments = config.group("model_args");
  std::optional<Network> network = describe_timm_resnet(name, config, arguments);
  if (!network) network = describe_timm_vit(name, config, arguments);
  if (!network) throw unknown_family(fmt::format("convoy does not know timm's architecture {}", in_quotes(name)));
  arguments.require("drop_path_rate", "0");
  arguments.ignore("num_classes");
  arguments.refuse_rest();
  config.ignore("num_classes num_features label_names label_descriptions problem_type");
  config.refuse_rest();
  return std::move(*network);
}

}  // namespace

Network describe_network(std::string_view config_text, Task task) {
  Settings config(config_text);
  if (config.find("architecture") != nullptr && config.find("pretrained_cfg") != nullptr) {
    Network network = describe_timm(config);
    if (task == Task::NextToken) throw not_causal(network);
    return network;
  }
  const std::string type = config.word("model_type", "");
  const auto* const family = std::ranges::find(kFamilies, type, &Family::model_type);
  if (type.empty()) throw unknown_family("it has no \"model_type\", and no \"pretrained_cfg\" of timm's");
  if (family == kFamilies.end())
    throw unknown_family(fmt::format("convoy does not know the family {}", in_quotes(type)));
  Network network = family->describe(config, task);
  if (task == Task::NextToken && !family->predicts_next_token) throw not_causal(network);
  config.ignore(kLabelKeys);
  config.ignore(kHarmlessKeys);
  config.require("pruned_heads", "{}");
  for (const char* key : {"is_encoder_decoder", "add_cross_attention", "tie_encoder_decoder"})
    config.require(key, "false");
  family->predicts_next_token ? config.ignore("is_decoder") : config.require("is_decoder", "false");
  config.refuse_rest();
  return network;
}

void fit_patch_grid(Graph& graph, const Shape& image) {
  const Layer& patches = graph.layers.at(0);
  for (Layer& layer : graph.layers) {
    auto* positions = std::get_if<Positions>(&layer.op);
    if (positions == nullptr || positions->stored_grid.empty()) continue;
    try {
      const Shape shape = output_shape(patches.op, image);
      positions->grid.assign(shape.begin() + 1, shape.end());
    } catch (const Error& error) {
      throw at_layer(error, patches);
    }
  }
}

}  // namespace convoy::hub
