#pragma once

#include <memory>

#include "comm/allreduce/allreduce.h"
#include "comm/device_communicator.h"
#include "device/accelerator.h"

namespace convoy {

/// Makes a DeviceCommunicator that copies arrays to the host, sums them there, and copies the sums back. Each sum waits
/// for the exchange queue. This call is not collective. `device` must outlive the result.
std::unique_ptr<DeviceCommunicator> make_staged_communicator(const Accelerator& device,
                                                             std::unique_ptr<Allreduce> allreduce);

}  // namespace convoy
