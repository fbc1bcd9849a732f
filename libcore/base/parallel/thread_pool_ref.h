#pragma once

#include <functional>

#include "base/function_ref.h"

namespace convoy {

/// A non-owning handle to threads that their owner lends out between its own tasks.
struct ThreadPoolRef {
  int size = 1;
  int spare_cores = 0;  ///< cores that the process may use besides those of the `size` threads

  /// Calls `task(member)` for every member at once, and waits for all. The task must not throw.
  std::function<void(FunctionRef<void(int)>)> run;
};

}  // namespace convoy
