#pragma once

#include <memory>

#include "comm/communicator.h"
#include "comm/device_link.h"
#include "device/accelerator.h"

namespace convoy {

/// Copies arrays to the host, sums them there with `ranks`, and copies the sums back. Each call waits for the exchange
/// queue. Making it is not collective. Both arguments must outlive it.
std::unique_ptr<DeviceLink> make_staged_link(const Accelerator& device, Communicator& ranks);

}  // namespace convoy
