#pragma once

#include <memory>

#include "comm/allreduce/allreduce.h"
#include "comm/device_communicator.h"
#include "device/accelerator.h"

namespace convoy {

/// Copies arrays to the host, sums them there, and copies the sums back. Each call waits for the exchange queue. Making
/// it is not collective. `device` must outlive it.
std::unique_ptr<DeviceCommunicator> make_staged_communicator(const Accelerator& device,
                                                             std::unique_ptr<Allreduce> allreduce);

}  // namespace convoy
