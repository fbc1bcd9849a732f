#pragma once

#include <vector>

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

struct InspectOptions {
  std::vector<Path> paths;  ///< several only for a data set
  bool verify = false;
  bool csv = false;
  Path npy;  ///< these two are empty unless they are wanted
  Path png;
  bool force = false;
};

/// The work of `inspect`. What a path holds is known by its content.
Outcome inspect(const InspectOptions& options);

}  // namespace convoy
