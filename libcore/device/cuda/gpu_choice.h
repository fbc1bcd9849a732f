#pragma once

#include <string>

#include "device/device.h"

namespace convoy::cuda {

struct Gpu {
  int index = 0;  ///< among those that this process may see
  std::string name;
  std::string unique_id;
  int compute_capability = 0;  ///< such as 90
};

/// Makes the local rank's GPU the calling thread's. Throws Error if there is none, or it cannot do what is asked.
Gpu take_gpu(const DeviceRequest& request);

}  // namespace convoy::cuda
