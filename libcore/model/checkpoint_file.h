#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "model/model.h"

// What every tool may read of a checkpoint. formats/model.md describes the file, and train/checkpoint/checkpoint.h has
// the rest.

namespace convoy {

/// The names of the model's tensors start with this.
constexpr const char* kCheckpointModelPrefix = "model/";

/// The metadata of the checkpoint after `step` steps. `state` has the keys of model_json() among its own.
Metadata checkpoint_metadata(int64_t step, const Json& state);

bool is_checkpoint(const SafetensorsFile& file);

/// Throws Error unless the file is a checkpoint in a format that we read.
int64_t checkpoint_step(const SafetensorsFile& file);

/// Calls `read` on the checkpoint's state. If that throws, the Error says that the file is damaged.
void read_checkpoint_state(const SafetensorsFile& file, FunctionRef<void(const ParsedJson&)> read);

/// Nothing if the checkpoint does not name its model's outputs, which the format leaves optional.
std::optional<ModelInfo> read_checkpoint_model_info(const SafetensorsFile& file);

}  // namespace convoy
