#include <algorithm>

#include "hub/image_settings.h"
#include "hub/stored_head.h"
#include "hub/tensor_table.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "onnx/import/onnx_network.h"
#include "plan/program.h"
#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {

void read_safetensors(const Path& file, size_t /*variant*/) {
  // The seeds are a header, a zero and the data, so that the header can change its length.
  if (std::string text = content_of(file); text.starts_with("{\"") && text.find('\0') != std::string::npos) {
    const uint64_t length = text.find('\0');
    put_file(file, std::string(text_of(bytes_of_value(length))) + text.erase(length, 1));
  }
  const SafetensorsFile tensors(file);
  for (const TensorInfo& tensor : tensors.tensors()) tensors.read(tensor.name);
  if (is_checkpoint(tensors)) checkpoint_step(tensors);
  const Model model = read_model(tensors);
  to_metadata(model.info);
  make_program(model.info.graph, model.info.loss, {});
}

void read_onnx(const Path& file, size_t variant) {
  const OnnxFile onnx(file);
  std::vector<OnnxInput> inputs = onnx.inputs();
  for (OnnxInput& input : inputs) std::ranges::replace(input.sample, 0, 8);
  OnnxTask task{variant % 2 == 0 ? TargetKind::Class : TargetKind::Numbers};
  if (variant / 2 % 2 == 1) task.extent.assign(inputs[0].sample.begin() + 1, inputs[0].sample.end());
  const OnnxNetwork network = onnx.origin() ? onnx.original_network() : onnx.convert(inputs, task);
  make_program(network.graph, {}, {});
}

void read_hub_settings(const Path& file, size_t variant) {
  // A zero parts config.json from preprocessor_config.json.
  const std::string text = content_of(file);
  const size_t end = text.find('\0');
  HubFiles files{{kHubConfigFile, text.substr(0, end)}};
  if (end != std::string::npos) files[kHubPreprocessorFile] = text.substr(end + 1);
  const std::string& config = files[kHubConfigFile];
  const hub::Network network =
      hub::describe_network(config, variant % 2 == 0 ? hub::Task::Classification : hub::Task::NextToken);
  Graph graph = network.graph;
  if (network.vocabulary == 0) {
    const ImageNeeds needs = hub::read_image_settings(files, network).needs;
    graph.input_shape() = {needs.channels, needs.size->height, needs.size->width};
    hub::fit_patch_grid(graph, graph.input_shape());
  }
  if (head_width(graph) == 0 && hub::may_have_head_of(config, network.task_class)) hub::read_stored_head(config, 2);
  if (head_width(graph) == 0) head_width(graph) = 2;
  for (const Parameter& parameter : ParameterLayout(graph).parameters) hub::stored_tensors(network, parameter);
}

}  // namespace convoy::fuzz
