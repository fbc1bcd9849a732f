#pragma once

#include "base/error.h"

namespace convoy {

/// A failure that the main thread cannot report, because it is stuck waiting.
struct Fault {
  Error error;
  bool can_wait = false;  ///< delay the report, since another rank or the whole job may soon give a better one
};

}  // namespace convoy
