#pragma once

#include <span>

#include "graph/parameters.h"
#include "model/model.h"

namespace convoy {

/// The ModelInfo that convoy recorded in a model file. Nullopt for any other safetensors file.
std::optional<ModelInfo> read_model_info(const SafetensorsFile& file);

/// Like read_model_info(), but also accepts a checkpoint. Throws Error if a checkpoint does not describe its model.
std::optional<ModelInfo> read_model_or_checkpoint_info(const SafetensorsFile& file);

/// Reads the model in a model file or a checkpoint. Throws Error if convoy did not write the file, or if its tensors do
/// not match its network.
Model read_model(const SafetensorsFile& file);

/// The names of the layout's batch norm layers. A file may also hold a num_batches_tracked tensor for each.
std::vector<std::string> batch_norms_of(const ParameterLayout& layout);

/// Writes a model file atomically.
void write_model(const Path& path, const ModelInfo& info, std::span<const float> weights);

/// Writes a model into `file`, which must not be a stream. The caller commits it. Messages call the file `name`.
void write_model(OutputFile& file, const std::string& name, const ModelInfo& info, std::span<const float> weights);

}  // namespace convoy
