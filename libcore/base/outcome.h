#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace convoy {

/// What a tool has to say when it is done, in both forms. The command line chooses which is printed, and where.
struct Outcome {
  std::string text;
  std::string json;
  std::optional<Error> failure;  ///< bad news that the results are the evidence for
};

}  // namespace convoy
