#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "graph/summary.h"
#include "onnx/import/onnx_network.h"
#include "report/descriptions.h"

namespace convoy {

Outcome describe_onnx(const Path& path) {
  constexpr int64_t kUsualSide = 224;
  constexpr int64_t kUsualChannels = 3;
  const OnnxFile file(path);
  Shape sample = file.sample_shape();
  if (sample.size() == 3 && sample[0] == 0) sample[0] = kUsualChannels;
  std::ranges::replace(sample, 0, kUsualSide);
  if (sample != file.sample_shape())
    note(fmt::format("{} leaves sizes open, so its layers are shown for {}", file.name(), shape_text(sample)));
  const OnnxNetwork network = file.origin() ? file.original_network() : file.convert(sample, true);
  for (const std::string& notice : network.notices) note(fmt::format("{}: {}", file.name(), notice));

  Json input_shape = Json::array();
  for (const int64_t size : file.sample_shape()) input_shape.push_back(size == 0 ? Json() : Json(size));
  const ParameterLayout layout(network.graph);
  Json tensors = Json::array();
  for (const Parameter& parameter : layout.parameters)
    tensors.push_back({{"name", parameter.name()}, {"dtype", dtype_name(DType::F32)}, {"shape", parameter.spec.shape}});
  const int64_t outputs = infer_shapes(network.graph).back()[0];
  const std::string facts = table_text(
      {{"model", file.name()},
       {"format", fmt::format("ONNX, opset {}, by {}", file.opset(), in_quotes(file.producer()))},
       {"input",
        open_shape_text(file.sample_shape()) + (file.has_channels_last() ? ", channels last in the file" : "")},
       {"outputs",
        count_text(outputs) + (file.classes().empty() ? "" : ", for the classes " + list_text(file.classes()))}},
      "l");
  return {facts + '\n' + layer_table(network.graph), json_text({{"kind", "onnx"},
                                                                {"producer", file.producer()},
                                                                {"opset", file.opset()},
                                                                {"input_shape", input_shape},
                                                                {"channels_last", file.has_channels_last()},
                                                                {"outputs", outputs},
                                                                {"classes", file.classes()},
                                                                {"parameters", layout.count},
                                                                {"graph", graph_text(network.graph)},
                                                                {"tensors", tensors}})};
}

}  // namespace convoy
