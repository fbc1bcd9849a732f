#pragma once

#include <optional>
#include <vector>

#include "model/model.h"

namespace convoy {

/// One tensor of the output, and where each input has it.
struct MatchedTensor {
  TensorInfo merged;
  std::vector<const TensorInfo*> sources;
};

/// Files that can be averaged.
struct MatchedFiles {
  /// Throws Error unless the files have the same tensors and, where convoy wrote them, the same network, targets and
  /// preprocessing. Floats become `dtype`, and without it must be of one
  /// type. Names match without the prefixes that PyTorch's wrappers add, and that is said.
  MatchedFiles(std::vector<SafetensorsFile> opened, std::optional<DType> dtype);

  /// Throws Error if two files record that they began from different weights. Files that record nothing pass.
  void require_common_start() const;

  /// That of the last file which convoy wrote, or null.
  const ModelInfo* network() const;

  std::vector<SafetensorsFile> files;
  std::vector<std::optional<ModelInfo>> models;  ///< of each file
  std::vector<MatchedTensor> tensors;            ///< in the output's order
};

}  // namespace convoy
