#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "graph/summary.h"
#include "onnx/import/onnx_fitting.h"
#include "report/descriptions.h"

namespace convoy {
namespace {

Json onnx_input_json(const OnnxInput& input) {
  Json shape = Json::array();
  for (const int64_t size : input.sample) shape.push_back(size == 0 ? Json() : Json(size));
  return {{"name", input.name}, {"shape", shape}, {"channels_last", input.has_channels_last}};
}

std::string onnx_inputs_text(const std::vector<OnnxInput>& inputs) {
  std::vector<std::string> texts;
  for (const OnnxInput& input : inputs) {
    texts.push_back(fmt::format("{}{}{}", inputs.size() > 1 ? in_quotes(input.name) + " " : "",
                                open_shape_text(input.sample),
                                input.has_channels_last ? ", channels last in the file" : ""));
  }
  return fmt::format("{}", fmt::join(texts, "; "));
}

}  // namespace

Outcome describe_onnx(const Path& path) {
  const OnnxFile file(path);
  const std::vector<OnnxInput> usual = usual_inputs(file);
  Json inputs = Json::array();
  for (size_t i = 0; i < usual.size(); ++i) {
    inputs.push_back(onnx_input_json(file.inputs()[i]));
    if (usual[i].sample == file.inputs()[i].sample) continue;
    note(fmt::format("{} leaves sizes open, so its layers are shown for {}", file.name(), shape_text(usual[i].sample)));
  }
  const OnnxNetwork network = file.origin() ? file.original_network() : convert_without_data(file);
  for (const std::string& notice : network.notices) note(fmt::format("{}: {}", file.name(), notice));

  const ParameterLayout layout(network.graph);
  Json tensors = Json::array();
  for (const Parameter& parameter : layout.parameters)
    tensors.push_back({{"name", parameter.name()}, {"dtype", dtype_name(DType::F32)}, {"shape", parameter.spec.shape}});
  const Shape output = infer_shapes(network.graph).back();
  const int64_t outputs = output[0];
  const std::string facts =
      table_text({{"model", file.name()},
                  {"format", fmt::format("ONNX, opset {}, by {}", file.opset(), in_quotes(file.producer()))},
                  {usual.size() > 1 ? "inputs" : "input", onnx_inputs_text(file.inputs())},
                  {"outputs", count_text(outputs) + (output.size() > 1 ? " for each pixel" : "") +
                                  (file.classes().empty() ? "" : ", for the classes " + list_text(file.classes()))}},
                 "l");
  Json json{{"kind", "onnx"},
            {"producer", file.producer()},
            {"opset", file.opset()},
            {"input_shape", inputs[0]["shape"]},
            {"channels_last", inputs[0]["channels_last"]},
            {"outputs", outputs},
            {"classes", file.classes()},
            {"parameters", layout.count},
            {"graph", graph_text(network.graph)},
            {"tensors", tensors}};
  if (inputs.size() > 1) json["inputs"] = inputs;
  return {facts + '\n' + layer_table(network.graph), json_text(json)};
}

}  // namespace convoy
