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

/// The outputs on the cpu device, for samples whose values are rows in the order that the file has them in.
inline std::vector<float> run_onnx(const OnnxFile& file, const std::vector<float>& inputs, int64_t samples,
                                   bool classifier = false) {
  const OnnxNetwork network = convert_for_input(file, {std::ssize(inputs) / samples}, false, classifier);
  const ParameterLayout layout(network.graph);
  std::vector<float> weights(layout.size);
  for (const Parameter& parameter : layout.parameters)
    std::ranges::copy(network.tensors.at(parameter.name()), weights.begin() + parameter.place.begin);

  const WorkSplit split = WorkSplit().with_micro_batch(samples);
  const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
  ExecutionContext context(*device, split, {}, weights);
  Executor executor(context, make_program(network.graph, {}, {}), split);
  const Batch batch{.positions = {0, samples}, .inputs = {inputs}, .targets = std::vector<float>(samples)};
  executor.infer(batch);
  return {executor.outputs().begin(), executor.outputs().end()};
}

}  // namespace convoy
