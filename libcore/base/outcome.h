#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace convoy {

/// A tool's results, as text and as JSON. The command line chooses which is printed, and where.
struct Outcome {
  std::string text;
  std::string json;
  std::optional<Error> failure;  ///< if set, the tool prints the results and then fails with this error
};

}  // namespace convoy
