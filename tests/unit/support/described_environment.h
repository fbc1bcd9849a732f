#pragma once

#include <map>
#include <utility>

#include "base/os/environment.h"

namespace convoy {

/// An environment with these variables and no others.
inline Environment environment_of(std::map<std::string, std::string> variables) {
  return [variables = std::move(variables)](const char* name) -> std::optional<std::string> {
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
  };
}

}  // namespace convoy
