#include "model_source/hub_start.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/io/console.h"
#include "base/text.h"
#include "data/text/tokenizer.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/tensor_matches.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

void check_folder_tokenizer(const hub::Folder& folder, const Dataset& data) {
  const TextForm& text = data.schema().input().text;
  const std::string name = folder.path.string();
  if (std::filesystem::exists(folder.path / kHubTokenizerFile)) {
    const Tokenizer own(read_tokenizer_files(folder.path));
    const StoredTokenizer stored{own.fingerprint(), own.vocabulary_size()};
    require_same_tokenizer(text, data.name(), {std::make_shared<const StoredTokenizer>(stored)}, name);
  } else {
    warn(fmt::format("{} has no {}, so nothing shows that {} was made with the model's tokenizer", name,
                     kHubTokenizerFile, data.name()));
  }
  if (text.tokenizer->vocabulary_size <= folder.network.vocabulary) return;
  throw Error(
      fmt::format("the tokenizer of {} has {}, but {} has embeddings for {}", data.name(),
                  count_text(text.tokenizer->vocabulary_size, "token"), name, count_text(folder.network.vocabulary)),
      "shard with the model's own tokenizer; after adding tokens, save the model again with "
      "resize_token_embeddings()");
}

/// Data without targets leaves the task to the folder, unless only a classifier has the layer that is asked for.
hub::Task choose_hub_task(const ModelRecipe& recipe, const Targets& targets) {
  if (targets.kind == TargetKind::None && recipe.last_layer != "pool") return hub::stored_task(recipe.network);
  return targets.kind == TargetKind::NextToken ? hub::Task::NextToken : hub::Task::Classification;
}

Scaling unscaled_numbers(int64_t count) { return {std::vector<float>(count, 0), std::vector<float>(count, 1)}; }

/// Standardises the targets. export-hf undoes that in the head, so a head without a bias gets no centring.
Scaling scaling_of_new_targets(const Graph& graph, const Dataset& data) {
  Scaling scaling = fit_preprocessing(data, Normalize::Auto).numbers;
  if (std::get<Dense>(graph.layers[head_of(graph).value()].op).bias) return scaling;
  for (size_t i = 0; i < scaling.mean.size(); ++i) {
    scaling.deviation[i] = static_cast<float>(std::hypot(scaling.deviation[i], scaling.mean[i] + scaling.offset_of(i)));
    scaling.mean[i] = 0;
  }
  scaling.offset.clear();
  return scaling;
}

Error head_misfit(const ModelRecipe& recipe, const std::optional<hub::StoredHead>& head, const Targets& targets) {
  const char* const cure =
      "train a head with `convoy train --model DIR`, or take embeddings with --npy FILE and "
      "--layer pool (flatten for a ResNet)";
  if (!head) return Error(fmt::format("{} has no trained head for this data", recipe.network), cure);
  return Error(fmt::format("the head of {} predicts {} ({}), but the data has {} ({})", recipe.network,
                           head->targets().describe(), list_text(head->targets().names), targets.describe(),
                           list_text(targets.names)),
               cure);
}

/// Whether the network is run as far as the layer of `parameter`.
bool is_run(const Parameter& parameter, const Graph& graph, const std::optional<std::string>& last_layer) {
  const auto place = [&](const std::string& name) { return std::ranges::find(graph.layers, name, &Layer::name); };
  // eval names the mistake if there is no such layer.
  return !last_layer || (place(*last_layer) != graph.layers.end() && place(parameter.layer) <= place(*last_layer));
}

}  // namespace

void take_hub_folder(const ModelRecipe& recipe, const Schema& schema, Ingredients& found) {
  const hub::Folder& folder = found.folder.emplace(recipe.network, choose_hub_task(recipe, schema.targets));
  if (recipe.last_layer == "pool" && std::filesystem::exists(folder.path / "modules.json")) {
    throw Error(fmt::format("{} is a sentence-transformers model, and convoy does not pool as its modules.json says",
                            recipe.network),
                "for the first token's embedding, copy the folder without that file");
  }
  found.hub_files = folder.files;
  found.graph = folder.network.graph;
  for (NamedShape& input : found.graph.inputs) input.shape.clear();
  if (recipe.weights) return;
  found.folder_weights = hub::open_folder_weights(folder);
  found.weights = std::move(found.folder_weights->source);
}

void check_hub_data(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const Schema& schema = data.schema();
  const bool takes_text = found.graph.inputs.at(0).name == kTokenIdsName;
  if (schema.inputs.size() > 1 || !(takes_text ? schema.input().is_text() : schema.input().is_image())) {
    throw Error(
        fmt::format("{} takes {} alone, but {} has {}", recipe.network, takes_text ? "text" : "images", data.name(),
                    schema.describe()),
        takes_text ? "shard the text with --text and --tokenizer DIR" : "shard images, or choose another model");
  }
  if (schema.targets.per_pixel || recipe.target) {
    throw Error(fmt::format("{} cannot predict a target for each pixel, or its own input", recipe.network),
                "use --model unet, or a network file");
  }
  if (found.folder && takes_text) check_folder_tokenizer(*found.folder, data);
  const auto predicts_tokens = [](const Targets& targets) { return targets.kind == TargetKind::NextToken; };
  if (found.folder || schema.targets.kind == TargetKind::None ||
      predicts_tokens(found.earlier.value().preprocessing.targets) == predicts_tokens(schema.targets))
    return;
  throw Error(fmt::format("{} has the head of another task than {} sets", recipe.network, data.name()),
              "make a folder of it with `convoy export-hf`, and give that as --model");
}

ModelRecipe with_folder_scaling(ModelRecipe recipe, const Ingredients& found) {
  if (!found.folder || found.earlier || recipe.scaling.any()) return recipe;
  const bool any_scale = recipe.scaling.any_scale;
  recipe.scaling = found.folder->images.scaling;
  recipe.scaling.any_scale = any_scale;
  if (recipe.scaling.any() || found.folder->network.vocabulary > 0) return recipe;
  throw usage_error(
      fmt::format("{} has no {}, which says how to scale its images", recipe.network, kHubPreprocessorFile),
      "copy that file from the model that it was trained from, or give --normalize or --mean and --std");
}

bool choose_hub_targets(Preprocessing& fitted, const ModelRecipe& recipe, const Ingredients& found, const Dataset& data,
                        HeadMismatch head_mismatch) {
  Targets& targets = fitted.targets;
  // Only the head that predicts next tokens has its width already.
  if (found.folder && *width_of(found.graph.layers.back().op) > 0)
    targets = {.kind = TargetKind::NextToken, .vocabulary = found.folder->network.vocabulary};
  if (targets.kind == TargetKind::NextToken) return true;
  const std::optional<hub::StoredHead> head = found.folder_weights ? found.folder_weights->head : std::nullopt;
  const bool only_runs = head_mismatch == HeadMismatch::Refuse;
  std::optional<Targets> kept;
  if (head) {
    kept = targets.kind == TargetKind::None ? head->targets()
                                            : hub::match_stored_head(*head, data.schema(), only_runs, recipe.network);
  }
  if (found.folder_weights && only_runs && !kept && !recipe.last_layer) throw head_misfit(recipe, head, targets);
  if (kept || targets.kind == TargetKind::None) {
    targets = kept.value_or(Targets{TargetKind::Numbers, {"unused"}});
    fitted.numbers = unscaled_numbers(targets.kind == TargetKind::Numbers ? targets.outputs() : 0);
  } else if (targets.kind == TargetKind::Numbers && !only_runs && recipe.scaling.normalize == Normalize::None) {
    fitted.numbers = unscaled_numbers(targets.outputs());
  } else if (targets.kind == TargetKind::Numbers && !only_runs) {
    const bool is_inherited = found.earlier && found.earlier->preprocessing.targets == targets;
    fitted.numbers = is_inherited ? found.earlier->preprocessing.numbers : scaling_of_new_targets(found.graph, data);
  }
  return kept.has_value();
}

void fill_from_folder(Model& model, const ParameterLayout& layout, const ModelRecipe& recipe, const Ingredients& found,
                      bool keeps_head, HeadMismatch head_mismatch) {
  ModelInfo& info = model.info;
  const WeightSource& source = *found.weights;
  const std::optional<hub::StoredHead>& head = found.folder_weights->head;
  const TensorMatches matches =
      match_tensors(source, layout, keeps_head ? std::nullopt : std::optional(info.graph.layers.back().name));
  if (!matches.reshaped.empty()) throw unmatched_tensors(source, matches, "does not fit the data", false);
  std::vector<const Parameter*> drawn;
  std::vector<std::string> names;
  for (const Parameter& parameter : layout.parameters) {
    if (matches.taken.contains(parameter.name())) continue;
    if (head_mismatch == HeadMismatch::Refuse && is_run(parameter, info.graph, recipe.last_layer))
      throw head_misfit(recipe, keeps_head ? std::nullopt : head, info.preprocessing.targets);
    drawn.push_back(&parameter);
    if (names.empty() || names.back() != parameter.layer) names.push_back(parameter.layer);
  }
  model.weights.assign(layout.size, 0);
  take_tensors(source, layout, matches, info, model.weights);
  // Without the new head, so that models which were tuned from one folder with different seeds may be merged.
  info.provenance.initial_weights = hash_text(hash_weights(model.weights));
  for (const Parameter* parameter : drawn) initialise(*parameter, info.provenance.seed, model.weights);

  if (const std::vector<std::string>& unused = found.folder_weights->unused; !unused.empty())
    note(fmt::format("{} has {}, not used: {}", source.name(), count_text(std::ssize(unused), "tensor"),
                     list_text(unused)));
  if (drawn.empty() || head_mismatch == HeadMismatch::Refuse) return;
  note(fmt::format("{} has {}, so these layers are made anew for {}: {}", source.name(),
                   head && !keeps_head ? "a head for other targets" : "no head for this task",
                   info.preprocessing.targets.describe(), list_text(names)));
}

bool starts_from_hub_transformer(const ModelRecipe& recipe) try {
  HubFiles files;
  const Path path = recipe.network;
  if (!brings_weights(recipe.network) || is_standard_stream(path)) return false;
  if (is_hub_folder(path)) {
    files = read_hub_files(path);
  } else {
    const Path file = std::filesystem::is_directory(path) ? model_of_run(path).value_or(RunModel{}).file : path;
    if (!std::filesystem::is_regular_file(file) || is_onnx_path(file)) return false;
    files = read_model_or_checkpoint_info(SafetensorsFile(file)).value_or(ModelInfo()).hub_files;
  }
  return files.contains(kHubConfigFile) &&
         hub::describe_network(files.at(kHubConfigFile), hub::Task::Classification).is_transformer;
} catch (const std::runtime_error&) {
  return false;  // build_model() reports it
}

}  // namespace convoy
