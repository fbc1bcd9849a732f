#include "model/model_recipe.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "base/console.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/version.h"
#include "graph/graph_text.h"
#include "graph/presets.h"
#include "model/model_file.h"
#include "model/run_files.h"

namespace convoy {
namespace {

/// The files and presets that a recipe names, opened.
struct Ingredients {
  Graph graph;
  std::optional<SafetensorsFile> weights;
  std::optional<ModelInfo> earlier;  ///< if convoy wrote the weights
};

bool is_graph_file(const Path& path) {
  const auto has = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  return has(".txtpb") || has(".pbtxt") || has(".textproto") || has(".txt");
}

Graph read_graph_file(const Path& path) {
  const std::string text = read_text_file(path);
  try {
    return parse_graph(text);
  } catch (const Error& error) {
    throw error.at(path.string());
  }
}

void check_network_exists(const std::string& network) {
  const bool looks_like_path = network.find_first_of("./") != std::string::npos || is_standard_stream(network);
  if (looks_like_path || std::filesystem::exists(network)) return;
  const std::optional<std::string> meant = closest_word(split(network, ':')[0], preset_names());
  throw usage_error(fmt::format("--model {} is neither a preset nor a file", in_quotes(network)),
                    meant ? fmt::format("did you mean {}?", *meant) : "the presets are " + list_text(preset_names()));
}

Ingredients gather(const ModelRecipe& recipe, const Dataset& data) {
  Ingredients found;
  if (std::optional<Graph> preset = preset_graph(recipe.network, data.schema().shape)) {
    found.graph = std::move(*preset);
  } else if (is_graph_file(recipe.network)) {
    found.graph = read_graph_file(recipe.network);
  } else {
    check_network_exists(recipe.network);
    found.weights.emplace(model_at(recipe.network));
    found.graph = read_model(*found.weights).info.graph;
  }
  if (recipe.weights) found.weights.emplace(model_at(*recipe.weights));
  if (found.weights) found.earlier = read_model_info(*found.weights);
  return found;
}

/// Whether a model with these targets can go on with the data: its classes may be a few of the model's.
bool covers(const Targets& model, const Targets& data) {
  const std::vector<int32_t> matches = match_names(data.names, model.names);
  return model.kind == data.kind && std::ranges::count(matches, -1) == 0 &&
         (model.kind == TargetKind::Class || model.outputs() == data.outputs());
}

Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  if (found.weights && !found.earlier && !recipe.normalize) {
    throw usage_error(fmt::format("{} does not say how its inputs were scaled, because convoy did not write it",
                                  found.weights->name()),
                      "add --normalize with one of: " + list_text(kNormalizeNames.all()));
  }
  const Normalize inherited = found.earlier ? found.earlier->preprocessing.normalize : Normalize::Auto;
  Preprocessing preprocessing = fit_preprocessing(data, recipe.normalize.value_or(inherited));
  choose_image_input(preprocessing, recipe.images, found.earlier ? &found.earlier->preprocessing : nullptr, data);
  if (!found.earlier) return preprocessing;

  const Preprocessing& earlier = found.earlier->preprocessing;
  const bool keep_scaling = preprocessing.normalize == inherited;
  if (keep_scaling && (earlier.input.kind == InputKind::Table || earlier.input.kind == InputKind::Sparse)) {
    // The weights belong to the earlier columns, to which the encoder matches the data's.
    preprocessing.input = earlier.input;
    preprocessing.inputs = earlier.inputs;
    preprocessing.fill = earlier.fill;
    preprocessing.has_indicator = earlier.has_indicator;
  }
  if (keep_scaling && earlier.inputs.mean.size() != preprocessing.inputs.mean.size()) {
    throw Error(fmt::format("{} takes samples of shape {}, but {} has {}", found.weights->name(),
                            shape_text(earlier.input.shape), data.name(), shape_text(preprocessing.input.shape)),
                "use data of that shape, or other weights");
  }
  if (keep_scaling) preprocessing.inputs = earlier.inputs;
  const bool is_classes = earlier.targets.kind == TargetKind::Class;
  if (covers(earlier.targets, preprocessing.targets) && (is_classes || keep_scaling)) {
    preprocessing.targets = earlier.targets;
    preprocessing.numbers = earlier.numbers;
  }
  return preprocessing;
}

Loss choose_loss(const ModelRecipe& recipe, const Dataset& data) {
  const Targets& targets = data.schema().targets;
  if (targets.kind == TargetKind::None) {
    throw Error(fmt::format("{} has no labels, so it is for prediction only", data.name()),
                "shard it again with --label, --regress, --label-file or --regress-file");
  }
  const bool is_classes = targets.kind == TargetKind::Class;
  if (is_classes && targets.outputs() == 1)
    warn(fmt::format("{} has only one class, so there is nothing to learn", data.name()));
  Loss loss{.kind = recipe.loss.value_or(is_classes ? LossKind::CrossEntropy : LossKind::Mse)};
  if (loss.is_for_classes() != is_classes) {
    throw usage_error(
        fmt::format("--loss {} does not fit {}, which has {}", loss.describe(), data.name(), targets.describe()),
        "leave --loss out, and it follows from the data");
  }
  return loss;
}

/// Whether the last layer's weights were trained for other targets.
bool head_differs(const Ingredients& found, const Parameter& head, const Targets& targets) {
  const Shape& stored = found.weights->find(head.name())->shape;
  if (stored.empty()) return false;
  return stored[0] != head.spec.shape[0] || (found.earlier && found.earlier->preprocessing.targets != targets);
}

/// A head of the right size would load, and its outputs would then go by the wrong names.
void check_same_targets(const Ingredients& found, const Targets& targets) {
  if (!found.earlier || found.earlier->preprocessing.targets == targets) return;
  throw Error(fmt::format("{} was trained to predict {}, but the data has {}", found.weights->name(),
                          list_text(found.earlier->preprocessing.targets.names), list_text(targets.names)),
              "use data with the classes or targets that the model was trained on");
}

void fill_weights(Model& model, const Ingredients& found, const ParameterLayout& layout, HeadMismatch head_mismatch) {
  std::optional<std::string> new_head;
  if (found.weights) {
    check_tensor_names(*found.weights, layout);
    const Targets& targets = model.info.preprocessing.targets;
    if (head_mismatch == HeadMismatch::Refuse) check_same_targets(found, targets);
    if (head_mismatch == HeadMismatch::MakeAnew && head_differs(found, layout.parameters.back(), targets))
      new_head = layout.parameters.back().layer;
  }
  model.weights.resize(layout.size);
  for (const Parameter& parameter : layout.parameters) {
    if (found.weights && parameter.layer != new_head) {
      read_parameter(*found.weights, parameter, model.weights);
    } else {
      initialise(parameter, model.info.provenance.seed, model.weights);
    }
  }
  if (found.earlier && !new_head && graph_text(found.earlier->graph) != graph_text(model.info.graph)) {
    warn(fmt::format("{} was trained as another network than --model gives; `convoy inspect` shows its layers",
                     found.weights->name()));
  }
  if (new_head) {
    note(fmt::format("the head of {}, layer {}, was trained for other targets, so it is made anew for {}",
                     found.weights->name(), in_quotes(*new_head), model.info.preprocessing.targets.describe()));
  }
}

}  // namespace

Model build_model(const ModelRecipe& recipe, const Dataset& data, HeadMismatch head_mismatch) {
  Model model;
  ModelInfo& info = model.info;
  info.loss = choose_loss(recipe, data);
  const Ingredients found = gather(recipe, data);
  info.preprocessing = choose_preprocessing(recipe, found, data);
  try {
    info.graph = fit_graph(found.graph, info.preprocessing.network_shape(), info.preprocessing.targets.outputs());
  } catch (const Error& error) {
    throw error.at(fmt::format("the model {} does not fit {}", recipe.network, data.name()));
  }

  const ParameterLayout layout(info.graph);
  if (layout.count == 0)
    throw Error(fmt::format("the model {} has no weights", recipe.network), "give it a dense or conv layer");
  // The weights and their gradient are the least that any use needs.
  if (8 * layout.size > memory_limit()) {
    throw Error(fmt::format("the model {} has {}, too many for the {} of memory here", recipe.network,
                            count_text(layout.count, "parameter"), bytes_text(memory_limit())),
                "use a smaller model");
  }
  info.provenance = {.convoy = std::string(version()), .data = hash_text(data.fingerprint()), .seed = recipe.seed};
  fill_weights(model, found, layout, head_mismatch);
  info.provenance.initial_weights =
      found.earlier ? found.earlier->provenance.initial_weights : hash_text(hash_weights(model.weights));
  return model;
}

}  // namespace convoy
