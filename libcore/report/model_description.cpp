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
  const bool classes = targets.kind == TargetKind::Class;
  const std::string hash = hash_text(hash_weights(model.weights));
  const InputForm& input = info.preprocessing.input;
  std::vector<std::string> columns;
  for (const Column& column : input.columns) columns.push_back(column.name);
  const std::string facts =
      table_text({{"model", file.name()},
                  {"input", fmt::format("{}, normalize {}",
                                        columns.empty() ? shape_text(input.shape) : "the columns " + list_text(columns),
                                        kNormalizeNames.name(info.preprocessing.normalize))},
                  {classes ? "classes" : "targets", list_text(targets.names)},
                  {"loss", info.loss.describe()},
                  {"trained", history_text(info.provenance)},
                  {"weights", hash}},
                 "l");
  return {facts + '\n' + layer_table(info.graph), json_text({{"kind", "model"},
                                                             {"input_shape", input.shape},
                                                             {"columns", columns.empty() ? Json() : Json(columns)},
                                                             {"preprocessing", preprocessing_json(info.preprocessing)},
                                                             {"classes", classes ? Json(targets.names) : Json()},
                                                             {"targets", classes ? Json() : Json(targets.names)},
                                                             {"loss", info.loss.describe()},
                                                             {"parameters", ParameterLayout(info.graph).count},
                                                             {"weights_hash", hash},
                                                             {"provenance", provenance_json(info.provenance)},
                                                             {"graph", graph_text(info.graph)},
                                                             {"tensors", tensors_json(file)}})};
}

}  // namespace convoy
