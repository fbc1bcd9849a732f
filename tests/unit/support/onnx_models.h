#pragma once

#include <algorithm>
#include <vector>

#include "onnx.pb.h"
#include "onnx/import/onnx_fitting.h"
#include "runtime/executor.h"
#include "support/temp_folder.h"

namespace convoy {

inline OnnxFile open_onnx(const TempFolder& folder, std::string_view content) {
  std::filesystem::remove(folder / "net.onnx");  // ext4 would flush a file that is overwritten
  return OnnxFile(put_file(folder / "net.onnx", content));
}

inline OnnxFile open_onnx(const TempFolder& folder, const onnx::Model& model) {
  return open_onnx(folder, model.SerializeAsString());
}

inline OnnxTask onnx_task(bool classifier) { return {classifier ? TargetKind::Class : TargetKind::Numbers}; }

/// The file's inputs, with `size` for each open size.
inline std::vector<OnnxInput> inputs_of_size(const OnnxFile& file, int64_t size) {
  std::vector<OnnxInput> inputs = file.inputs();
  for (OnnxInput& input : inputs) std::ranges::replace(input.sample, 0, size);
  return inputs;
}

/// The outputs on the cpu device, for samples whose values are rows in the order that the file has them in.
inline std::vector<float> run_onnx_inputs(const OnnxFile& file, const std::vector<std::vector<float>>& inputs,
                                          int64_t samples, bool classifier = false) {
  std::vector<NamedShape> rows;
  for (const OnnxInput& input : file.inputs())
    rows.push_back({input.name, {std::ssize(inputs.at(rows.size())) / samples}});
  const OnnxNetwork network = convert_for_inputs(file, rows, false, onnx_task(classifier));
  const ParameterLayout layout(network.graph);
  std::vector<float> weights(layout.size);
  for (const Parameter& parameter : layout.parameters)
    std::ranges::copy(network.tensors.at(parameter.name()), weights.begin() + parameter.place.begin);

  const WorkSplit split = WorkSplit().with_micro_batch(samples);
  const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
  ExecutionContext context(*device, split, {}, weights);
  Executor executor(context, make_program(network.graph, {}, {}), split);
  const Batch batch{.positions = {0, samples}, .inputs = inputs, .targets = std::vector<float>(samples)};
  executor.infer(batch);
  return {executor.outputs().begin(), executor.outputs().end()};
}

inline std::vector<float> run_onnx(const OnnxFile& file, const std::vector<float>& input, int64_t samples,
                                   bool classifier = false) {
  return run_onnx_inputs(file, {input}, samples, classifier);
}

}  // namespace convoy
