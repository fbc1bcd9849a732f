#include "model_source/build_model.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "base/version.h"
#include "graph/presets/several_inputs.h"
#include "model/text_fit.h"
#include "model_source/attention_checks.h"
#include "model_source/field_choice.h"
#include "model_source/hub_start.h"
#include "model_source/preprocessing_choice.h"
#include "model_source/starting_weights.h"
#include "model_source/transformer_choice.h"
#include "onnx/import/input_matching.h"
#include "onnx/import/onnx_fitting.h"

namespace convoy {
namespace {

Loss choose_loss(const ModelRecipe& recipe, const Targets& targets, const Dataset& data) {
  if (targets.kind == TargetKind::Class && targets.outputs() == 1)
    warn(fmt::format("{} has only one class, so there is nothing to learn", data.name()));
  const bool has_classes = is_one_of(targets.kind, TargetKind::Class, TargetKind::NextToken);
  const LossKind kind = recipe.loss.value_or(has_classes                          ? LossKind::CrossEntropy
                                             : targets.kind == TargetKind::Labels ? LossKind::Bce
                                                                                  : LossKind::Mse);
  if (const std::optional<Loss> loss = loss_for(kind, targets)) return *loss;
  throw usage_error(
      fmt::format("--loss {} does not fit {}, which has {}", kLossNames.name(kind), data.name(), targets.describe()),
      "leave --loss out, and it follows from the data");
}

/// Runs `work`, and says in its Error that the model does not fit the data.
void fit_to_data(const ModelRecipe& recipe, const Dataset& data, FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    throw error.at(fmt::format("the model {} does not fit {}", recipe.network, data.name()));
  }
}

void take_onnx(Ingredients& found, const ModelRecipe& recipe, const Dataset& data, Preprocessing& preprocessing,
               HeadMismatch head_mismatch) {
  // Weights from another file have a head of their own, which is checked when they are read.
  FittedOnnx fitted = fit_onnx(*found.onnx, found.graph.inputs, preprocessing, recipe.images.size || recipe.patch,
                               found.weights ? HeadMismatch::Reinitialize : head_mismatch);
  fit_to_data(recipe, data, [&] { leave_inputs_unscaled(fitted.unscaled, fitted.graph, preprocessing, data); });
  found.names_classes = !found.onnx->classes().empty();
  found.onnx.reset();
  found.graph = std::move(fitted.graph);
  if (!found.weights) found.weights = std::move(fitted.weights);
}

Model exported_model(const ModelRecipe& recipe, const Ingredients& found) {
  if (recipe.scaling.any() || recipe.images.any()) {
    throw usage_error(fmt::format("{} is from export-onnx, and brings its own scaling, size and crop", recipe.network),
                      "leave out --normalize, --mean, --std, --image-size and --crop-pct");
  }
  Model model{found.earlier.value()};
  fill_starting_weights(model, ParameterLayout(model.info.graph), found, Schema(), HeadMismatch::Refuse, false);
  return model;
}

}  // namespace

std::optional<std::string> drop_final_activation(Graph& graph) {
  size_t last = graph.layers.size() - 1;
  const auto only_reshapes = [](const Op& op) {
    return std::holds_alternative<Flatten>(op) || std::holds_alternative<Reshape>(op);
  };
  while (last > 0 && only_reshapes(graph.layers[last].op)) --last;
  const Op& op = graph.layers[last].op;
  const auto* activation = std::get_if<Activation>(&op);
  const bool is_sigmoid = activation != nullptr && activation->kind == ActivationKind::Sigmoid;
  if (last == 0 || !(is_sigmoid || std::holds_alternative<Softmax>(op)) ||
      (last + 1 < graph.layers.size() && pixel_count(wire(graph)[last].output) != 1))
    return std::nullopt;
  // Every layer is read by a later one, so the layer before is this one's input, and these layers form a chain.
  graph.layers.erase(graph.layers.begin() + static_cast<ptrdiff_t>(last));
  if (last < graph.layers.size()) graph.layers[last].inputs.clear();
  return is_sigmoid ? "sigmoid" : "softmax";
}

Model build_model(const ModelRecipe& given, const Dataset& data, HeadMismatch head_mismatch) {
  Ingredients found = gather_ingredients(given, data.schema());
  const bool is_from_hub = !found.hub_files.empty();
  if (is_from_hub) check_hub_data(given, found, data);
  const ModelRecipe recipe = with_folder_scaling(given, found);
  const bool keeps_head = head_mismatch == HeadMismatch::Refuse;
  if (found.is_export && keeps_head) return exported_model(recipe, found);
  const bool reconstructs = recipe.target || (found.earlier && found.earlier->preprocessing.reconstructs_input);
  if (data.schema().targets.kind == TargetKind::None && !reconstructs &&
      !((found.onnx || found.folder_weights) && keeps_head)) {
    throw Error(fmt::format("{} has no labels, so it is for prediction only", data.name()),
                "shard it again with --label, --regress, --label-file or --regress-file; or, for an autoencoder, add "
                "--target input");
  }
  Model model{{.hub_files = found.hub_files}};
  ModelInfo& info = model.info;
  if (recipe.is_partial && (found.folder_weights || (!found.weights && !found.onnx)))
    throw usage_error("--init-partial needs --init", "name the weights to start from");
  if (found.onnx) found.graph.inputs = match_onnx_inputs(*found.onnx, fit_preprocessing(data, Normalize::None));
  Preprocessing& preprocessing = info.preprocessing = choose_preprocessing(recipe, found, data);
  const std::vector<float> item_shift = choose_transformer(recipe, found, preprocessing, data);
  if (!found.is_preset && !found.onnx)
    fit_to_data(recipe, data, [&] { fit_embeddings_and_masks(found.graph, preprocessing, data); });
  const bool keeps_hub_head = is_from_hub && choose_hub_targets(preprocessing, recipe, found, data, head_mismatch);
  settle_scale(preprocessing, recipe.scaling, found, data);
  // A model file's input shapes are only those of its last training.
  if ((recipe.images.size || recipe.patch) && brings_weights(recipe.network)) {
    for (NamedShape& input : found.graph.inputs) input.shape.clear();
  }
  if (found.onnx) take_onnx(found, recipe, data, preprocessing, head_mismatch);
  info.loss = choose_loss(recipe, preprocessing.targets, data);
  fit_to_data(recipe, data, [&] {
    const std::vector<NamedShape> inputs = preprocessing.network_inputs();
    if (found.is_preset) found.graph = preset_for_inputs(recipe.network, inputs).value();
    prepare_graph_for_text(found.graph, preprocessing, data);
    if (is_from_hub) hub::fit_patch_grid(found.graph, inputs[0].shape);
    info.graph = fit_graph(found.graph, inputs, preprocessing.output_shape());
  });
  warn_of_open_attention(info);
  // A model file keeps its last softmax or sigmoid, since its weights were trained with that layer.
  if (preprocessing.targets.kind != TargetKind::Numbers && !brings_weights(recipe.network)) {
    if (const std::optional<std::string> dropped = drop_final_activation(info.graph))
      note(fmt::format("{}: its last {} is dropped, as the loss takes logits", recipe.network, *dropped));
  }

  const ParameterLayout layout(info.graph);
  if (layout.count == 0)
    throw Error(fmt::format("the model {} has no weights", recipe.network), "give it a dense or conv layer");
  info.provenance = {.convoy = std::string(version()), .data = hash_text(data.fingerprint()), .seed = recipe.seed};
  if (found.earlier) info.provenance.sample_order = found.earlier->provenance.sample_order;
  // The weights and their gradient are the least that any use needs.
  const bool fits = 8 * layout.size <= memory_limit();
  if (recipe.is_for_planning && !(fits && found.weights)) return model;
  if (!fits) {
    throw Error(fmt::format("the model {} has {}, too many for the {} of memory here", recipe.network,
                            count_text(layout.count, "parameter"), bytes_text(memory_limit())),
                "use a smaller model; `train --dry-run` prints what one needs");
  }
  if (found.folder_weights) {
    fill_from_folder(model, layout, recipe, found, keeps_hub_head, head_mismatch);
    return model;
  }
  const bool is_whole = fill_starting_weights(model, layout, found, data.schema(), head_mismatch, recipe.is_partial);
  info.provenance.initial_weights =
      found.earlier && is_whole ? found.earlier->provenance.initial_weights : hash_text(hash_weights(model.weights));
  fill_item_shift(item_shift, layout, model.weights);
  return model;
}

}  // namespace convoy
