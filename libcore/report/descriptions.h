#pragma once

#include "base/outcome.h"
#include "data/dataset.h"
#include "model/safetensors.h"

namespace convoy {

/// With `verify`, reads every block first.
Outcome describe_dataset(const Dataset& data, bool verify);

/// A convoy model, or any other safetensors file.
Outcome describe_model(const SafetensorsFile& file);

/// As the layers that it is imported to.
Outcome describe_onnx(const Path& path);

Outcome describe_run(const Path& run, bool verify);

/// A run in parts, with its failure if a part has used up its attempts.
Outcome describe_rounds(const Path& run);

}  // namespace convoy
