#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/parameters.h"

// The options that choose tensors by name. Each function throws a usage Error if a pattern matches no tensor that could
// be trained.

namespace convoy {

/// The names of the tensors that the patterns of --freeze choose. Also throws if nothing is left to train.
std::set<std::string> choose_frozen(const std::vector<std::string>& patterns, const ParameterLayout& layout);

/// The names of the tensors that the patterns of --no-decay choose.
std::set<std::string> choose_undecayed(const std::vector<std::string>& patterns, const ParameterLayout& layout);

/// One value of --lr-scale.
struct LrScale {
  std::string pattern;
  double factor = 1;
};

/// Parses GLOB=X. Throws a usage Error.
LrScale parse_lr_scale(const std::string& text);

/// The factor of each tensor for which it is not 1. Of several values of --lr-scale that match a tensor, the last wins.
std::map<std::string, double> choose_lr_scales(const std::vector<std::string>& texts, const ParameterLayout& layout);

}  // namespace convoy
