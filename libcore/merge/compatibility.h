#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/model.h"

namespace convoy {

/// One tensor of the output, and the matching tensor in each input.
struct MatchedTensor {
  TensorInfo merged;
  std::vector<const TensorInfo*> sources;
};

/// Gives the name under which a tensor matches, or an empty one for a tensor to leave out.
using NameRule = std::function<std::string(const std::string&)>;

/// Weight files whose tensors have been matched by name, so that they can be averaged.
struct MatchedFiles {
  /// Throws Error unless the files have the same tensors and, where convoy wrote them, the same network, targets and
  /// preprocessing. Floats are converted to `dtype`; without it, a tensor must have the same type in all files. If
  /// names match only without the prefixes that PyTorch's wrappers add, it prints a note. A `rule` replaces that way of
  /// matching, and the output then has the last file's names.
  MatchedFiles(std::vector<SafetensorsFile> opened, std::optional<DType> dtype, const NameRule& rule = {});

  /// Throws Error if two files record that they began from different weights. Files that record nothing pass.
  void require_common_start() const;

  /// The ModelInfo of the last file that convoy wrote, or null.
  const ModelInfo* network() const;

  std::vector<SafetensorsFile> files;
  std::vector<std::optional<ModelInfo>> models;  ///< by file; empty where convoy did not write the file
  std::vector<MatchedTensor> tensors;            ///< in the output's order
};

}  // namespace convoy
