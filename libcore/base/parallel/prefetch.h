#pragma once

#include <cstdint>

// A store to a cache line that another core has read waits until that core gives the line up, and holds up all later
// stores. Asking for such lines early lets many of those waits overlap.

namespace convoy {

constexpr int64_t kLineValues = 16;

inline void prefetch_for_writing(const void* value) {
#if defined(__x86_64__)
  // The builtin gives a plain prefetch unless the whole build requires this instruction. Old processors ignore it.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(value)));
#else
  __builtin_prefetch(value, 1);
#endif
}

inline void prefetch_for_writing(const float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += kLineValues) prefetch_for_writing(values + i);
}

}  // namespace convoy
