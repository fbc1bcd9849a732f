#pragma once

#include <optional>

#include "base/error.h"
#include "model/model.h"

// The parts of a checkpoint that any tool may read. formats/model.md describes the file, and
// train/checkpoint/checkpoint.h handles the parts that only training needs.

namespace convoy {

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
