#pragma once

#include <optional>
#include <vector>

#include "model/model.h"

namespace convoy {

/// One tensor of the output, and the matching tensor in each input.
struct MatchedTensor {
  TensorInfo merged;
  std::vector<const TensorInfo*> sources;
};

/// Weight files whose tensors have been matched by name, so that they can be averaged.
struct MatchedFiles {
  /// Throws Error unless the files have the same tensors and, where convoy wrote them, the same network, targets and
  /// preprocessing. Floats are converted to `dtype`; without it, a tensor must have the same type in all files. If
  /// names match only without the prefixes that PyTorch's wrappers add, it prints a note.
  MatchedFiles(std::vector<SafetensorsFile> opened, std::optional<DType> dtype);

  /// Throws Error if two files record that they began from different weights. Files that record nothing pass.
  void require_common_start() const;

  /// The ModelInfo of the last file that convoy wrote, or null.
  const ModelInfo* network() const;

  std::vector<SafetensorsFile> files;
  std::vector<std::optional<ModelInfo>> models;  ///< by file; empty where convoy did not write the file
  std::vector<MatchedTensor> tensors;            ///< in the output's order
};

}  // namespace convoy
