#include "stand_in/calls.h"

using namespace stand_in;

// They say how the host waits, which makes no difference here.
cudaError_t cudaSetDeviceFlags(unsigned int flags) {
  return runtime_call(__func__, [&] {
    const unsigned int schedule = flags & cudaDeviceScheduleMask;
    require((flags & ~cudaDeviceMask) == 0 && (schedule & (schedule - 1)) == 0, cudaErrorInvalidValue,
            "flags that are unknown, or more than one way to wait");
  });
}
