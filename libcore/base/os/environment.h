#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

namespace convoy {

/// Looks up an environment variable. Tests pass their own, to describe a cluster.
using Environment = std::function<std::optional<std::string>(const char* name)>;

inline std::optional<std::string> process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

}  // namespace convoy
