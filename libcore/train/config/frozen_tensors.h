#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/parameters.h"

namespace convoy {

/// The names of the tensors that the patterns of --freeze choose. Throws a usage Error if a pattern matches no tensor
/// that could be trained, or if nothing is left to train.
std::set<std::string> choose_frozen(const std::vector<std::string>& patterns, const ParameterLayout& layout);

}  // namespace convoy
