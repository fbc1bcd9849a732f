#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "graph/parameters.h"
#include "model/model.h"
#include "model/weight_source.h"

namespace convoy {

/// How the tensors of a WeightSource match those of a model.
struct TensorMatches {
  std::map<std::string, const TensorInfo*> taken;     ///< the tensors to load, keyed by the model's names for them
  std::map<std::string, const TensorInfo*> counters;  ///< the optional num_batches_tracked tensors, by layer name
  std::vector<std::string> missing;
  std::vector<std::string> reshaped;
  std::vector<std::string> unused;

  bool is_exact() const { return missing.empty() && reshaped.empty() && unused.empty(); }
};

/// Matches tensors by name and shape. The layer `new_head` and all later layers take no weights from `source`, and may
/// have other shapes there.
TensorMatches match_tensors(const WeightSource& source, const ParameterLayout& layout,
                            const std::optional<std::string>& new_head = std::nullopt);

/// An Error that starts "SOURCE `verdict`" and lists the unmatched tensors. `offers_flag` hints at --init-partial.
Error unmatched_tensors(const WeightSource& source, const TensorMatches& matches, const char* verdict,
                        bool offers_flag);

/// Copies the matched tensors into `weights`, which has the layout's size, and the counters into `info`. Throws Error
/// if a tensor is not floating-point, or has a value that is not finite.
void take_tensors(const WeightSource& source, const ParameterLayout& layout, const TensorMatches& matches,
                  ModelInfo& info, std::span<float> weights);

}  // namespace convoy
