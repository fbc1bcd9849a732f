#pragma once

#include "base/error.h"

namespace convoy {

/// A failure that the main thread cannot report, because it is stuck waiting.
struct Fault {
  Error error;
  bool can_wait = false;  ///< a better account may soon come, from another rank or from all together
};

}  // namespace convoy
