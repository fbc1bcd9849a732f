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

/// How a source's tensors and a model's go together.
struct TensorMatches {
  std::map<std::string, const TensorInfo*> taken;     ///< by the model's names
  std::map<std::string, const TensorInfo*> counters;  ///< by batch norm; they are optional
  std::vector<std::string> missing;
  std::vector<std::string> reshaped;
  std::vector<std::string> unused;

  bool is_exact() const { return missing.empty() && reshaped.empty() && unused.empty(); }
};

/// By name and shape. The layer `new_head` and those after it take nothing, and may have other shapes.
TensorMatches match_tensors(const WeightSource& source, const ParameterLayout& layout,
                            const std::optional<std::string>& new_head = std::nullopt);

/// "SOURCE `verdict`", with all that did not match. The hint names --init-partial if `offers_flag`.
Error unmatched_tensors(const WeightSource& source, const TensorMatches& matches, const char* verdict,
                        bool offers_flag);

/// Copies what matched into the model, whose weights have their size. Throws Error if it is not finite floats.
void take_tensors(const WeightSource& source, const ParameterLayout& layout, const TensorMatches& matches,
                  Model& model);

}  // namespace convoy
