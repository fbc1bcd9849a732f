#pragma once

#include <memory>

#include "device/device.h"

namespace convoy {

/// Plain loops that accumulate in double: slow, and the oracle for every other device.
std::unique_ptr<Device> make_reference_device();

}  // namespace convoy
