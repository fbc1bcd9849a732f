#pragma once

#include <memory>

#include "device/device.h"

namespace convoy {

/// Makes the device that all others are tested against. It runs slow, plain loops that accumulate in double.
std::unique_ptr<Device> make_reference_device();

}  // namespace convoy
