#include "model/model_file.h"

#include <fmt/format.h>

#include "base/error.h"
#include "model/run_files.h"
#include "model/tensor_matches.h"

namespace convoy {

std::optional<ModelInfo> read_model_info(const SafetensorsFile& file) {
  try {
    return from_metadata(file.metadata());
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

Model read_model(const SafetensorsFile& file) {
  std::optional<ModelInfo> info = read_model_info(file);
  if (!info && is_checkpoint(file)) {
    throw Error(fmt::format("{} is a checkpoint for --resume, and not a model", file.name()),
                "name its run folder, or a model file there");
  }
  if (!info) {
    throw Error(
        fmt::format("{} holds weights but no network, because convoy did not write it", file.name()),
        "name the network with --model and the scaling with --normalize; `train` takes such weights with --init");
  }
  const ParameterLayout layout(info->graph);
  const std::unique_ptr<WeightSource> source = weights_in(file);
  // Before allocating, so that a graph cannot claim more memory than the file has data.
  const TensorMatches matches = match_tensors(*source, layout);
  if (!matches.is_exact()) throw unmatched_tensors(*source, matches, "does not match the model", false);
  Model model{std::move(*info), std::vector<float>(layout.size)};
  take_tensors(*source, layout, matches, model);
  return model;
}

std::vector<std::string> batch_norms_of(const ParameterLayout& layout) {
  std::vector<std::string> layers;
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.role == Role::RunningMean) layers.push_back(parameter.layer);
  }
  return layers;
}

void write_model(const Path& path, const ModelInfo& info, std::span<const float> weights) {
  std::vector<TensorData> tensors;
  const ParameterLayout layout(info.graph);
  for (const Parameter& parameter : layout.parameters) {
    tensors.push_back({{parameter.name(), DType::F32, parameter.spec.shape}, std::as_bytes(parameter.in(weights))});
  }
  std::map<std::string, int64_t> counts = info.batches_tracked;
  for (const std::string& layer : batch_norms_of(layout))
    tensors.push_back({{batch_counter_name(layer), DType::I64, {}}, bytes_of_value(counts[layer])});
  write_safetensors(path, std::move(tensors), to_metadata(info));
}

}  // namespace convoy
