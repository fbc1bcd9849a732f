#include "model/model_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/tensor_matches.h"

namespace convoy {
namespace {

/// The tensors of a model file. Their bytes point into `info` and `weights`.
std::vector<TensorData> tensors_of_model(const ModelInfo& info, std::span<const float> weights) {
  static constexpr int64_t kNoBatches = 0;
  std::vector<TensorData> tensors;
  const ParameterLayout layout(info.graph);
  for (const Parameter& parameter : layout.parameters) {
    tensors.push_back({{parameter.name(), DType::F32, parameter.spec.shape}, std::as_bytes(parameter.in(weights))});
  }
  for (const std::string& layer : batch_norms_of(layout)) {
    const auto count = info.batches_tracked.find(layer);
    tensors.push_back(
        {{batch_counter_name(layer), DType::I64, {}},
         count == info.batches_tracked.end() ? bytes_of_value(kNoBatches) : bytes_of_value(count->second)});
  }
  return tensors;
}

TensorMatches exact_matches(const WeightSource& source, const ParameterLayout& layout) {
  TensorMatches matches = match_tensors(source, layout);
  if (!matches.is_exact()) throw unmatched_tensors(source, matches, "does not match the model", false);
  return matches;
}

// Version 2 differs only in the model that it describes, so version 1 is read as it is.
constexpr const char* kCheckpointVersion = "2";
constexpr const char* kCheckpointVersionKey = "convoy.resume_version";
constexpr const char* kCheckpointStepKey = "convoy.resume_step";
constexpr const char* kCheckpointStateKey = "convoy.resume";

}  // namespace

std::optional<ModelInfo> read_model_info(const SafetensorsFile& file) {
  try {
    return from_metadata(file.metadata());
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

std::optional<ModelInfo> read_model_or_checkpoint_info(const SafetensorsFile& file) {
  if (!is_checkpoint(file)) return read_model_info(file);
  if (std::optional<ModelInfo> info = read_checkpoint_model_info(file)) return info;
  throw Error(fmt::format("{} is a checkpoint for --resume, and does not name its model's outputs", file.name()),
              "name a model file of its run, or let `train --resume` write one");
}

ModelInfo read_matching_info(const SafetensorsFile& file) {
  std::optional<ModelInfo> info = read_model_or_checkpoint_info(file);
  if (!info) {
    throw Error(
        fmt::format("{} holds weights but no network, because convoy did not write it", file.name()),
        "name the network with --model and the scaling with --normalize; `train` takes such weights with --init");
  }
  exact_matches(*weights_in(file), ParameterLayout(info->graph));
  return std::move(*info);
}

void read_weights(const WeightSource& source, ModelInfo& info, std::span<float> weights) {
  const ParameterLayout layout(info.graph);
  take_tensors(source, layout, exact_matches(source, layout), info, weights);
}

Model read_model(const SafetensorsFile& file) {
  Model model{read_matching_info(file)};
  model.weights.resize(ParameterLayout(model.info.graph).size);
  read_weights(*weights_in(file), model.info, model.weights);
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
  write_safetensors(path, tensors_of_model(info, weights), to_metadata(info));
}

void write_model(OutputFile& file, const std::string& name, const ModelInfo& info, std::span<const float> weights) {
  write_safetensors(file, name, tensors_of_model(info, weights), to_metadata(info));
}

Metadata checkpoint_metadata(int64_t step, const Json& state) {
  return {{kCheckpointVersionKey, kCheckpointVersion},
          {kCheckpointStepKey, std::to_string(step)},
          {kCheckpointStateKey, json_text(state)}};
}

bool is_checkpoint(const SafetensorsFile& file) { return file.metadata().contains(kCheckpointVersionKey); }

int64_t checkpoint_step(const SafetensorsFile& file) {
  Metadata metadata = file.metadata();
  const std::string& version = metadata[kCheckpointVersionKey];
  const int64_t step = parse_integer(metadata[kCheckpointStepKey]).value_or(0);
  const bool is_known = version == kCheckpointVersion || version == "1";
  if (is_known && step > 0) return step;
  if (version.empty() || is_known)
    throw Error(fmt::format("{} is not a checkpoint of convoy's", file.name()), "move it out of the run's folder");
  throw Error(fmt::format("{} has checkpoint format {}, and this convoy reads formats 1 to {}", file.name(),
                          in_quotes(version), kCheckpointVersion),
              "use a newer convoy");
}

void read_checkpoint_state(const SafetensorsFile& file, FunctionRef<void(const ParsedJson&)> read) {
  const auto damaged = [&](const char* reason) {
    return Error(fmt::format("{} is damaged: {}", file.name(), reason),
                 "move it out of the run's folder, and --resume takes the checkpoint before it");
  };
  try {
    read(parse_json(file.metadata().contains(kCheckpointStateKey) ? file.metadata().at(kCheckpointStateKey) : "{}"));
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const Error& error) {
    throw damaged(error.what());
  }
}

std::optional<ModelInfo> read_checkpoint_model_info(const SafetensorsFile& file) {
  checkpoint_step(file);
  std::optional<ModelInfo> info;
  read_checkpoint_state(file, [&](const ParsedJson& state) {
    if (!state.contains("outputs")) return;
    info = model_info_of(state);
    state.at("batches_tracked").get_to(info->batches_tracked);
  });
  return info;
}

}  // namespace convoy
