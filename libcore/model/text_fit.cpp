#include "model/text_fit.h"

#include <fmt/format.h>

#include "base/text.h"
#include "data/encoding/input_encoder.h"
#include "graph/connections.h"
#include "graph/parameters.h"

namespace convoy {
namespace {

/// Sets or checks the rows of an embedding that reads the network input `input`.
void fit_token_embedding(Embedding& embedding, const std::string& input, const DatasetInput& data) {
  const int64_t vocabulary = data.form().text.tokenizer->vocabulary_size;
  const bool has_ids = input == kTokenIdsName;
  if (embedding.categories == 0) embedding.categories = has_ids ? vocabulary : 2;
  if (has_ids && embedding.categories < vocabulary) {
    throw Error(fmt::format("it has {}, but the tokenizer has {}", count_text(embedding.categories, "row"),
                            count_text(vocabulary, "token")),
                "shard the text with the model's own tokenizer; in a network file, leave `categories` out");
  }
  if (input == kTokenTypesName && embedding.categories < 2 && data.statistics().text.second_tokens > 0)
    throw Error("it knows one type of token, but pairs of texts have two", "shard one --text, or use another model");
}

void fit_token_embeddings(Graph& graph, const DatasetInput& data) {
  const std::vector<std::vector<ValueId>> connections = connections_of(graph);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    auto* embedding = std::get_if<Embedding>(&graph.layers[i].op);
    if (embedding == nullptr) continue;
    try {
      const ValueId source = connections[i][0];
      if (source >= graph.inputs.size())
        throw Error("it must read one of the network's inputs", "name that input, as in `input: \"input_ids\"`");
      fit_token_embedding(*embedding, graph.inputs[source].name, data);
    } catch (const Error& error) {
      throw at_layer(error, graph.layers[i]);
    }
  }
}

}  // namespace

void prepare_graph_for_text(Graph& graph, Preprocessing& preprocessing, const Dataset& data) {
  const InputForm& form = data.schema().input();
  if (!form.is_text()) return;
  for (NamedShape& input : graph.inputs) input.shape.clear();
  // A network that names no input reads the ids.
  if (graph.inputs[0].name == kInputName) {
    graph.inputs[0].name = kTokenIdsName;
    for (Layer& layer : graph.layers)
      std::ranges::replace(layer.inputs, std::string(kInputName), std::string(kTokenIdsName));
  }
  fit_token_embeddings(graph, data.input());
  for (Layer& layer : graph.layers) {
    auto* positions = std::get_if<Positions>(&layer.op);
    if (positions != nullptr && positions->count == 0) positions->count = positions->first + form.text.max_length;
  }
  Targets& targets = preprocessing.targets;
  if (targets.kind == TargetKind::NextToken && head_of(graph) &&
      head_width(graph) >= form.text.tokenizer->vocabulary_size)
    targets.vocabulary = head_width(graph);
}

ModelInfo with_text_length(ModelInfo model, int64_t tokens) {
  InputForm& form = model.preprocessing.input().form;
  if (!form.is_text()) return model;
  form.shape = {tokens};
  for (NamedShape& input : model.graph.inputs) input.shape.back() = tokens;
  return model;
}

ModelInfo fit_to_texts(ModelInfo model, const Dataset& data) {
  if (!model.preprocessing.input().form.is_text() && !data.schema().input().is_text()) return model;
  require_model_text(model.preprocessing.input(), data.input());
  const int64_t weights = ParameterLayout(model.graph).count;
  model = with_text_length(std::move(model), data.schema().input().shape[0]);
  try {
    fit_token_embeddings(model.graph, data.input());
    if (ParameterLayout(model.graph).count != weights) {
      throw Error("its weights depend on the length of the longest text",
                  "train a network that pools over the tokens, and does not flatten them");
    }
  } catch (const Error& error) {
    throw error.at(fmt::format("the model does not fit {}", data.name()));
  }
  return model;
}

}  // namespace convoy
