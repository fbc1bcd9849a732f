#pragma once

#include <span>

#include "graph/parameters.h"
#include "model/model.h"

namespace convoy {

/// What convoy recorded in the file; nothing for a plain safetensors file.
std::optional<ModelInfo> read_model_info(const SafetensorsFile& file);

/// As above, and for a checkpoint that of the model in it. Throws Error if a checkpoint does not describe its model.
std::optional<ModelInfo> read_model_or_checkpoint_info(const SafetensorsFile& file);

/// Throws Error unless the file is a whole convoy model, or a checkpoint, which holds one.
Model read_model(const SafetensorsFile& file);

/// The names of the layout's batch norms. A file may hold a counter for each, besides the layout's tensors.
std::vector<std::string> batch_norms_of(const ParameterLayout& layout);

/// Writes the file whole or not at all.
void write_model(const Path& path, const ModelInfo& info, std::span<const float> weights);

/// The same into a file that is not a stream, for the caller to commit. Messages call the file `name`.
void write_model(OutputFile& file, const std::string& name, const ModelInfo& info, std::span<const float> weights);

}  // namespace convoy
