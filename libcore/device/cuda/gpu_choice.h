#pragma once

#include <string>

#include "device/device.h"

namespace convoy::cuda {

struct Gpu {
  int index = 0;  ///< The index among the GPUs that are visible to this process.
  std::string name;
  std::string unique_id;
  int compute_capability = 0;  ///< Such as 90 for 9.0.
};

/// Makes the local rank's GPU the calling thread's current device. Throws Error if there is no GPU, or if it cannot
/// meet the request.
Gpu take_gpu(const DeviceRequest& request);

}  // namespace convoy::cuda
