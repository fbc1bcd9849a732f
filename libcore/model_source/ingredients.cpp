#include "model_source/ingredients.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/file_kind.h"
#include "base/text.h"
#include "graph/connections.h"
#include "graph/graph_text.h"
#include "graph/presets/presets.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model_source/field_choice.h"
#include "model_source/hub_start.h"
#include "model_source/text_checks.h"
#include "onnx/import/onnx_fitting.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

bool is_graph_file(const Path& path) {
  const auto has = [&](const char* extension) { return strcasecmp(path.extension().c_str(), extension) == 0; };
  return has(".txtpb") || has(".pbtxt") || has(".textproto") || has(".txt");
}

Graph read_graph_file(const Path& path, const Schema& schema) {
  std::string text = read_text_file(path);
  // To protobuf, only a line feed ends a comment.
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  try {
    if (const std::optional<FileKind> kind = kind_of_content(text))
      throw Error(fmt::format("it is {}, not the text of a network", kind->description), std::string(kind->cure));
    Graph graph = parse_graph(text);
    declare_inputs(graph, offered_inputs(schema));
    connections_of(graph);  // check here, so that errors blame the file and not a mismatch with the data
    return graph;
  } catch (const Error& error) {
    throw error.at(path.string());
  }
}

void check_network_exists(const std::string& network) {
  refuse_hub_name(network);
  const bool looks_like_path = network.find_first_of("./") != std::string::npos || is_standard_stream(network);
  if (looks_like_path || std::filesystem::exists(network)) return;
  const std::optional<std::string> meant = closest_word(split(network, ':')[0], preset_names());
  throw usage_error(fmt::format("--model {} is neither a preset nor a file", in_quotes(network)),
                    fmt::format("{} presets are {}", meant ? fmt::format("did you mean {}? The", *meant) : "the",
                                list_text(preset_names())));
}

/// Clears the width of the graph's head, so that the head takes its width from the data, as a preset's does.
Graph with_open_head(Graph graph) {
  if (head_of(graph) && head_width(graph) == infer_shapes(graph).back()[0]) head_width(graph) = 0;
  return graph;
}

void take_weights(SafetensorsFile file, Ingredients& found) {
  found.earlier = read_model_or_checkpoint_info(file);
  found.weights = weights_in(std::move(file), found.graph);
  found.is_export = false;
}

void take_onnx_file(OnnxFile file, Ingredients& found) {
  found.earlier = file.origin();
  if (!found.earlier) {
    found.onnx = std::move(file);
    return;
  }
  found.graph = with_open_head(found.earlier->graph);
  found.weights = weights_in(file, file.original_network());
  found.is_export = true;
}

}  // namespace

bool brings_weights(const std::string& network) {
  return std::ranges::count(preset_names(), split(network, ':')[0]) == 0 && !is_graph_file(network);
}

Ingredients gather_ingredients(const ModelRecipe& recipe, const Schema& schema) {
  const std::string& network = recipe.network;
  const std::optional<Path>& weights = recipe.weights;
  check_preset_takes_text(network, schema);
  Ingredients found;
  if (std::optional<Graph> preset = preset_graph(network, schema.input().shape)) {
    found.is_preset = true;
    found.graph = std::move(*preset);
    if (is_hub_folder(network)) warn(fmt::format("--model {0} is the preset; write ./{0} for the folder", network));
  } else if (is_hub_folder(network)) {
    take_hub_folder(recipe, schema, found);
  } else if (is_graph_file(network)) {
    found.graph = read_graph_file(network, schema);
  } else if (is_onnx_path(network)) {
    take_onnx_file(OnnxFile(network), found);
  } else {
    check_network_exists(network);
    SafetensorsFile file = open_model(network);
    ModelInfo info = read_model(file).info;
    found.graph = with_open_head(std::move(info.graph));
    found.hub_files = std::move(info.hub_files);
    take_weights(std::move(file), found);
  }
  if (weights && is_onnx_path(*weights)) {
    throw usage_error(fmt::format("{} is an ONNX model, which brings its own network", weights->string()),
                      "give it to train as --model, and to eval without --model");
  }
  if (weights && found.folder && is_hub_folder(*weights)) {
    throw usage_error(fmt::format("{} is a Hugging Face folder, which brings its own network", weights->string()),
                      "give it as --model, in place of the other");
  }
  if (weights) take_weights(open_model(*weights), found);
  return found;
}

}  // namespace convoy
