#pragma once

#include "base/stopwatch.h"

namespace convoy {

/// Leaves the core to its other hardware thread for a moment.
inline void pause_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Polls `is_over()` for up to `seconds`, and returns its last answer. It never yields: on a core that another process
/// wants, each yield would give away a whole time slice.
template <typename Condition>
bool spin_until(double seconds, const Condition& is_over) {
  const Stopwatch waited;
  do {
    for (int poll = 0; poll < 64; ++poll) {
      if (is_over()) return true;
      pause_core();
    }
  } while (waited.seconds() < seconds);
  return false;
}

}  // namespace convoy
