#pragma once

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

struct ExportOptions {
  Path model;  ///< a model file or a run folder
  Path output;
  bool force = false;
};

/// Runs the tool `export-onnx`. The exported model takes raw values, and predicts as `eval --predictions` does.
Outcome export_onnx(const ExportOptions& options);

}  // namespace convoy
