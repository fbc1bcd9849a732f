#include <cstring>

#include "stand_in/calls.h"
#include "stand_in/settings.h"

namespace stand_in {
namespace {

thread_local int chosen_device = 0;

void require_ordinal(int device) {
  require(device >= 0 && device < std::ssize(settings().visible_devices), cudaErrorInvalidDevice, "no such device");
}

void give(int* out, int value) {
  require(out != nullptr, cudaErrorInvalidValue, "the place for the result is null");
  *out = value;
}

}  // namespace

int current_device() { return chosen_device; }

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&] { give(count, static_cast<int>(settings().visible_devices.size())); });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, [&] {
    require_ordinal(device);
    chosen_device = device;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&] { give(device, chosen_device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return runtime_call(__func__, [&] {
    require(prop != nullptr, cudaErrorInvalidValue, "the place for the result is null");
    require_ordinal(device);
    const int physical = settings().visible_devices[device];
    *prop = {};
    std::strcpy(prop->name, "Host stand-in for a GPU");
    std::memcpy(prop->uuid.bytes, "convoy stand-in", 15);
    prop->uuid.bytes[15] = static_cast<char>(physical);
    prop->pciBusID = physical + 1;
    prop->major = settings().major;
    prop->minor = settings().minor;
    prop->totalGlobalMem = settings().device_bytes;
    prop->multiProcessorCount = 1;
    prop->warpSize = 32;
    prop->maxThreadsPerBlock = 1024;
    prop->unifiedAddressing = 1;
  });
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return remember(answer(__func__, cudaErrorUnknown, [&] { give(driverVersion, settings().driver_version); }));
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return remember(answer(__func__, cudaErrorUnknown, [&] { give(runtimeVersion, CUDART_VERSION); }));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return runtime_call(__func__, [&] {
    if (leastPriority != nullptr) *leastPriority = 0;
    if (greatestPriority != nullptr) *greatestPriority = -5;
  });
}
