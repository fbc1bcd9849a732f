#pragma once

#include "train/config/train_setup.h"

namespace convoy {

/// A rank's peak memory on its device, and what it needs on the host besides. On a CPU, add the two. Neither counts the
/// executable or a GPU library's workspace.
int64_t device_bytes(const TrainSetup& setup);
int64_t host_bytes(const TrainSetup& setup);

/// The part of device_bytes() that is activations and gradients.
int64_t workers_bytes(const TrainSetup& setup);

}  // namespace convoy
