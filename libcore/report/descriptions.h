#pragma once

#include "base/outcome.h"
#include "data/dataset.h"
#include "model/safetensors.h"

namespace convoy {

/// With `verify`, first reads every block, which verifies its checksum.
Outcome describe_dataset(const Dataset& data, bool verify);

/// Describes a convoy model, or any other safetensors file.
Outcome describe_model(const SafetensorsFile& file);

/// Describes a Hugging Face folder by the layers that convoy reads it as; or, with a warning, lists its tensors.
Outcome describe_hub_folder(const Path& path);

/// Describes an ONNX file by the layers that convoy imports it as.
Outcome describe_onnx(const Path& path);

Outcome describe_run(const Path& run, bool verify);

/// Describes a run in parts (`submit --parts`). Sets the outcome's failure if a part has used up its attempts.
Outcome describe_rounds(const Path& run);

}  // namespace convoy
