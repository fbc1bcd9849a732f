#pragma once

#include <span>

#include "graph/parameters.h"
#include "model/model.h"

namespace convoy {

/// What convoy recorded in the file; nothing for a plain safetensors file.
std::optional<ModelInfo> read_model_info(const SafetensorsFile& file);

/// Throws Error unless the file is a whole convoy model.
Model read_model(const SafetensorsFile& file);

/// The names of the layout's batch norms. A file may hold a counter for each, besides the layout's tensors.
std::vector<std::string> batch_norms_of(const ParameterLayout& layout);

/// The counters that the file has, by batch norm.
std::map<std::string, int64_t> read_batches_tracked(const SafetensorsFile& file, const ParameterLayout& layout);

/// Throws Error, listing them, if the file lacks any of the layout's tensors or has others.
void check_tensor_names(const SafetensorsFile& file, const ParameterLayout& layout);

/// Copies a tensor of any floating-point type into its place. Throws Error if its shape differs or it is not finite.
void read_parameter(const SafetensorsFile& file, const Parameter& parameter, std::span<float> flat);

/// Writes the file whole or not at all.
void write_model(const Path& path, const ModelInfo& info, std::span<const float> weights);

}  // namespace convoy
