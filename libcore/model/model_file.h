#pragma once

#include <optional>
#include <span>

#include "base/error.h"
#include "graph/parameters.h"
#include "model/model.h"
#include "model/weight_source.h"

namespace convoy {

/// The ModelInfo that convoy recorded in a model file. Nullopt for any other safetensors file.
std::optional<ModelInfo> read_model_info(const SafetensorsFile& file);

/// Like read_model_info(), but also accepts a checkpoint. Throws Error if a checkpoint does not describe its model.
std::optional<ModelInfo> read_model_or_checkpoint_info(const SafetensorsFile& file);

/// Reads the model in a model file or a checkpoint. Throws Error if convoy did not write the file, or if its tensors do
/// not match its network.
Model read_model(const SafetensorsFile& file);

/// The two halves of read_model(). The first matches the tensors, so that a graph cannot claim more memory than the
/// file has data. `weights` has the size of the graph's ParameterLayout.
ModelInfo read_matching_info(const SafetensorsFile& file);
void read_weights(const WeightSource& source, ModelInfo& info, std::span<float> weights);

/// The names of the layout's batch norm layers. A file may also hold a num_batches_tracked tensor for each.
std::vector<std::string> batch_norms_of(const ParameterLayout& layout);

/// Writes a model file atomically.
void write_model(const Path& path, const ModelInfo& info, std::span<const float> weights);

/// Writes a model into `file`, which must not be a stream. The caller commits it. Messages call the file `name`.
void write_model(OutputFile& file, const std::string& name, const ModelInfo& info, std::span<const float> weights);

// The parts of a checkpoint that any tool may read. formats/model.md describes the file, and
// train/checkpoint/checkpoint.h handles the parts that only training needs.

/// In a checkpoint, the names of the model's tensors start with this prefix.
constexpr const char* kCheckpointModelPrefix = "model/";

/// The metadata of the checkpoint after `step` steps. `state` includes the keys of model_json().
Metadata checkpoint_metadata(int64_t step, const Json& state);

bool is_checkpoint(const SafetensorsFile& file);

/// The step at which the checkpoint was saved. Throws Error unless the file is a checkpoint in a known format.
int64_t checkpoint_step(const SafetensorsFile& file);

/// Calls `read` on the checkpoint's state. If that throws, the Error says that the file is damaged.
void read_checkpoint_state(const SafetensorsFile& file, FunctionRef<void(const ParsedJson&)> read);

/// The ModelInfo in a checkpoint. Nullopt if the checkpoint has no "outputs", which the format leaves optional.
std::optional<ModelInfo> read_checkpoint_model_info(const SafetensorsFile& file);

}  // namespace convoy
