#pragma once

#include <memory>

#include "comm/communicator.h"
#include "comm/device_link.h"
#include "device/accelerator.h"

namespace convoy {

/// Collective, and fails on all ranks together. NCCL, unless some ranks share a device or it is not to be had; then the
/// arrays go through the host and `ranks`, and that is said. Both arguments must outlive the link, and it must outlive
/// any Recording of its calls.
std::unique_ptr<DeviceLink> open_device_link(const Accelerator& device, Communicator& ranks);

}  // namespace convoy
