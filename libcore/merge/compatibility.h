#pragma once

#include <vector>

#include "model/safetensors.h"

namespace convoy {

/// Throws Error unless the files have the same tensors and, where convoy wrote them, the same network, targets and
/// preprocessing. Warns if they began from different weights.
void check_mergeable(const std::vector<SafetensorsFile>& files);

}  // namespace convoy
