#include "device/device.h"

#include "device/cpu/cpu_device.h"
#include "device/reference/reference_device.h"

namespace convoy {

std::unique_ptr<Device> make_device(DeviceKind kind) {
  return kind == DeviceKind::Reference ? make_reference_device() : make_cpu_device();
}

}  // namespace convoy
