#pragma once

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

struct ExportHfOptions {
  Path model;
  Path output;
};

/// Runs the tool `export-hf`, which writes a model that began as a Hugging Face folder as such a folder again.
Outcome export_hf(const ExportHfOptions& options);

}  // namespace convoy
