#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/json.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "graph/summary.h"
#include "model/model_file.h"
#include "model/preprocessing_json.h"
#include "report/descriptions.h"

namespace convoy {
namespace {

Json tensors_json(const SafetensorsFile& file) {
  Json tensors = Json::array();
  for (const TensorInfo& tensor : file.tensors())
    tensors.push_back({{"name", tensor.name}, {"dtype", tensor.type_name()}, {"shape", tensor.shape}});
  return tensors;
}

Outcome describe_plain_weights(const SafetensorsFile& file) {
  std::vector<std::vector<std::string>> rows{{"tensor", "type", "shape"}};
  int64_t values = 0;
  for (const TensorInfo& tensor : file.tensors()) {
    rows.push_back({tensor.name, std::string(tensor.type_name()), shape_text(tensor.shape)});
    values += element_count(tensor.shape);
  }
  return {fmt::format("{} holds {} and no network, because convoy did not write it\n\n{}", printable(file.name()),
                      count_text(values, "value"), table_text(rows, "l")),
          json_text({{"kind", "weights"}, {"parameters", values}, {"tensors", tensors_json(file)}})};
}

std::vector<std::string> column_names(const InputForm& form) {
  std::vector<std::string> names;
  for (const Column& column : form.columns) names.push_back(column.name);
  return names;
}

std::string text_form_text(const TextForm& text) {
  return fmt::format("text{}{}, of up to {}", text.columns.empty() ? "" : " from ", list_text(text.columns),
                     count_text(text.max_length, "token"));
}

std::string model_targets_text(const Preprocessing& model) {
  const Targets& targets = model.targets;
  if (model.reconstructs_input) return "its input";
  if (targets.kind == TargetKind::NextToken) return "the next token, of " + count_text(targets.vocabulary);
  return list_text(targets.names) + (targets.per_pixel ? ", for each pixel" : "");
}

std::string history_text(const Provenance& provenance) {
  const std::string mean =
      provenance.merged > 0 ? fmt::format("the mean of {}, the last at ", count_text(provenance.merged, "file")) : "";
  return fmt::format("{}step {} (epoch {}), seed {}, on the data {}, by convoy {}", mean, count_text(provenance.step),
                     provenance.epoch, provenance.seed, provenance.data, provenance.convoy);
}

}  // namespace

Outcome describe_model(const SafetensorsFile& file) {
  if (!read_model_info(file)) return describe_plain_weights(file);
  const Model model = read_model(file);
  const ModelInfo& info = model.info;
  const Targets& targets = info.preprocessing.targets;
  const std::string hash = hash_text(hash_weights(model.weights));
  std::vector<std::vector<std::string>> facts{{"model", file.name()}};
  for (const InputEncoding& input : info.preprocessing.inputs) {
    if (input.form.is_text()) {
      facts.insert(facts.end(),
                   {{"input", text_form_text(input.form.text)}, {"tokenizer", input.form.text.tokenizer->describe()}});
      continue;
    }
    const std::vector<std::string> columns = column_names(input.form);
    facts.push_back({input.form.name,
                     fmt::format("{}{}, normalize {}", info.preprocessing.takes_patches(input) ? "windows of " : "",
                                 columns.empty() ? shape_text(input.form.shape) : "the columns " + list_text(columns),
                                 kNormalizeNames.name(input.normalize))});
  }
  const char* noun = targets.kind == TargetKind::Class    ? "classes"
                     : targets.kind == TargetKind::Labels ? "labels"
                                                          : "targets";
  facts.insert(facts.end(), {{noun, model_targets_text(info.preprocessing)},
                             {"loss", info.loss.describe()},
                             {"trained", history_text(info.provenance)},
                             {"weights", hash}});
  const InputForm& input = info.preprocessing.input().form;
  Json object{{"kind", "model"},
              {"input_shape", input.shape},
              {"columns", input.columns.empty() ? Json() : Json(column_names(input))},
              {"preprocessing", preprocessing_json(info.preprocessing)},
              {"classes", Json()},
              {"targets", Json()},
              {"loss", info.loss.describe()},
              {"parameters", ParameterLayout(info.graph).count},
              {"weights_hash", hash},
              {"provenance", provenance_json(info.provenance)},
              {"graph", graph_text(info.graph)},
              {"tensors", tensors_json(file)}};
  if (targets.kind == TargetKind::NextToken) {
    object["next_token"] = true;
  } else {
    object[noun] = targets.names;
  }
  if (targets.per_pixel) object["per_pixel"] = true;
  return {table_text(facts, "l") + '\n' + layer_table(info.graph), json_text(object)};
}

}  // namespace convoy
