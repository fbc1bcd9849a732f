#pragma once

#include "train/config/train_setup.h"

namespace convoy {

/// The most that a rank with the plan's threads will allocate: where the device computes, and besides. The program
/// itself and a GPU library's workspace are not counted.
int64_t device_bytes(const TrainSetup& setup);
int64_t host_bytes(const TrainSetup& setup);

/// The part of device_bytes() that is activations and gradients.
int64_t workers_bytes(const TrainSetup& setup);

}  // namespace convoy
