#include "device/device.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/os/machine.h"
#include "base/os/module.h"
#include "device/accelerator.h"
#include "device/cpu/cpu_device.h"
#include "device/reference/reference_device.h"

namespace convoy {
namespace {

std::unique_ptr<Device> open_cuda(const DeviceRequest& request) {
  // Check for the driver first: the module's libraries are slow to load, and a missing driver is the more useful error.
  if (has_module("cuda") && !has_cuda_driver()) {
    throw Error(fmt::format("{} has no NVIDIA driver: there is no libcuda.so.1", host_name()),
                "run on a GPU node, or use --device cpu");
  }
  return std::unique_ptr<Device>(reinterpret_cast<OpenAccelerator*>(module_entry("cuda"))(request));
}

}  // namespace

bool has_cuda_driver() { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr; }

std::unique_ptr<Device> make_device(DeviceKind kind, const DeviceRequest& request) {
  if (kind == DeviceKind::Cuda) return open_cuda(request);
  if (kind != DeviceKind::Reference) return make_cpu_device(request.precision);
  if (request.precision == Precision::F32) return make_reference_device();
  throw usage_error(fmt::format("the reference device has no --precision {}", kPrecisionNames.name(request.precision)),
                    "use f32, or another --device");
}

}  // namespace convoy
