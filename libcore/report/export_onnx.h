#pragma once

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

struct ExportOptions {
  Path model;  ///< a model file or a run folder
  Path output;
  bool force = false;
};

/// The work of `export-onnx`. The file takes raw values, and answers as `eval --predictions` does.
Outcome export_onnx(const ExportOptions& options);

}  // namespace convoy
