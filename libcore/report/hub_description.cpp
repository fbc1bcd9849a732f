#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "graph/summary.h"
#include "hub/folder.h"
#include "model/hub_files.h"
#include "model/safetensors_index.h"
#include "report/descriptions.h"

namespace convoy {
namespace {

Outcome describe_known_folder(const Path& path) {
  const hub::Folder folder(path, hub::stored_task(path));
  const std::optional<hub::StoredHead> head = hub::open_folder_weights(folder).head;
  const hub::Network& network = folder.network;
  Graph graph = network.graph;
  std::string head_text = "the next token";
  if (head_width(graph) == 0 && head) {
    head_width(graph) = head->outputs;
    head_text = fmt::format("{}: {}", head->targets().describe(), list_text(head->targets().names));
  } else if (head_width(graph) == 0) {
    while (hub::is_head_layer(graph.layers.back().name)) graph.layers.pop_back();
    head_text = "none that convoy can use; `train` adds one";
  }
  const bool takes_text = network.vocabulary > 0;
  if (!takes_text) {
    const ImageSize size = folder.images.needs.size.value();
    graph.input_shape() = {folder.images.needs.channels, size.height, size.width};
    hub::fit_patch_grid(graph, graph.input_shape());
  }
  const std::string input = takes_text
                                ? fmt::format("text, with a vocabulary of {}; the layers below are for two tokens",
                                              count_text(network.vocabulary))
                                : "images of " + shape_text(graph.input_shape());
  return {
      table_text({{"folder", path.string()}, {"family", network.family}, {"input", input}, {"head", head_text}}, "l") +
          '\n' + layer_table(graph),
      json_text({{"kind", "hub"},
                 {"family", network.family},
                 {"input_shape", takes_text ? Json() : Json(graph.input_shape())},
                 {"vocabulary", takes_text ? Json(network.vocabulary) : Json()},
                 {"outputs", head ? Json(head->targets().names) : Json()},
                 {"parameters", ParameterLayout(graph).count},
                 {"graph", graph_text(graph)}})};
}

}  // namespace

Outcome describe_hub_folder(const Path& path) {
  const SafetensorsFile weights = open_weights(hub_weights_path(path));
  try {
    return describe_known_folder(path);
  } catch (const Error& error) {
    warn(fmt::format("`train --model` would refuse this folder: {}", error.what()));
    return describe_model(weights);
  }
}

}  // namespace convoy
