#pragma once

#include <vector>

#include "base/io/file.h"
#include "base/outcome.h"

namespace convoy {

struct InspectOptions {
  std::vector<Path> paths;  ///< several only for a data set
  bool verify = false;
  bool csv = false;
  Path npy;  ///< `npy` and `png` are files to export to, or empty
  Path png;
  bool force = false;
};

/// Runs the tool `inspect`, which tells from a path's content what the path holds.
Outcome inspect(const InspectOptions& options);

}  // namespace convoy
