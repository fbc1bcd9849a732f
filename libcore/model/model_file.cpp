#include "model/model_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

void check_shape(const SafetensorsFile& file, const Parameter& parameter) {
  const TensorInfo& tensor = *file.find(parameter.name());
  if (tensor.shape == parameter.spec.shape && is_floating(tensor.dtype)) return;
  throw Error(fmt::format("tensor {} is {} {} in {}, but the model needs floats of shape {}", in_quotes(tensor.name),
                          tensor.type_name(), shape_text(tensor.shape), file.name(), shape_text(parameter.spec.shape)),
              "use weights of the same network, for data of the same shape");
}

}  // namespace

std::optional<ModelInfo> read_model_info(const SafetensorsFile& file) {
  try {
    return from_metadata(file.metadata());
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

Model read_model(const SafetensorsFile& file) {
  std::optional<ModelInfo> info = read_model_info(file);
  if (!info) {
    throw Error(
        fmt::format("{} holds weights but no network, because convoy did not write it", file.name()),
        "name the network with --model and the scaling with --normalize; `train` takes such weights with --init");
  }
  const ParameterLayout layout(info->graph);
  check_tensor_names(file, layout);
  // Before allocating, so that a graph cannot claim more memory than the file has data.
  for (const Parameter& parameter : layout.parameters) check_shape(file, parameter);
  Model model{std::move(*info), std::vector<float>(layout.size)};
  for (const Parameter& parameter : layout.parameters) read_parameter(file, parameter, model.weights);
  model.info.batches_tracked = read_batches_tracked(file, layout);
  return model;
}

std::vector<std::string> batch_norms_of(const ParameterLayout& layout) {
  std::vector<std::string> layers;
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.role == Role::RunningMean) layers.push_back(parameter.layer);
  }
  return layers;
}

std::map<std::string, int64_t> read_batches_tracked(const SafetensorsFile& file, const ParameterLayout& layout) {
  std::map<std::string, int64_t> counts;
  for (const std::string& layer : batch_norms_of(layout)) {
    const TensorInfo* counter = file.find(batch_counter_name(layer));
    // No result depends on it, so one that was saved as another type is not worth an error.
    if (counter == nullptr || counter->dtype != DType::I64 || element_count(counter->shape) != 1) continue;
    int64_t count = 0;
    std::memcpy(&count, file.read(counter->name).data(), sizeof(count));
    counts[layer] = std::clamp<int64_t>(count, 0, kMaxElements);
  }
  return counts;
}

void check_tensor_names(const SafetensorsFile& file, const ParameterLayout& layout) {
  std::set<std::string> needed;
  std::vector<std::string> missing;
  for (const Parameter& parameter : layout.parameters) {
    needed.insert(parameter.name());
    if (file.find(parameter.name()) == nullptr) missing.push_back(parameter.name());
  }
  for (const std::string& layer : batch_norms_of(layout)) needed.insert(batch_counter_name(layer));
  std::vector<std::string> unused;
  for (const TensorInfo& tensor : file.tensors()) {
    if (!needed.contains(tensor.name)) unused.push_back(tensor.name);
  }
  if (missing.empty() && unused.empty()) return;
  std::string message = fmt::format("{} does not match the model", file.name());
  if (!missing.empty()) message += "; it lacks " + list_text(missing);
  if (!unused.empty()) message += "; the model has no use for " + list_text(unused);
  throw Error(message, "use weights of the same network; `convoy inspect` lists a file's tensors");
}

void read_parameter(const SafetensorsFile& file, const Parameter& parameter, std::span<float> flat) {
  check_shape(file, parameter);
  const std::span<float> values = parameter.in(flat);
  decode_values(file.find(parameter.name())->dtype, file.read(parameter.name()).data(), values);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error(
        fmt::format("tensor {} in {} holds values that are not finite", in_quotes(parameter.name()), file.name()),
        "use a checkpoint from before its training diverged");
  }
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
