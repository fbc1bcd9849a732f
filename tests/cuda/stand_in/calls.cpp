#include "stand_in/calls.h"

#include <atomic>
#include <utility>

#include "stand_in/settings.h"

namespace stand_in {
namespace {

std::atomic<cudaError_t> sticky_error = cudaSuccess;
thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

std::mutex& device_mutex() { return immortal<std::mutex>(); }

cudaError_t fault() { return sticky_error; }

void set_fault(cudaError_t error) {
  cudaError_t none = cudaSuccess;
  sticky_error.compare_exchange_strong(none, error);
}

void report_misuse(std::string_view call, std::string_view what) {
  fmt::print(stderr, "stand-in: misuse in {}: {}\n", call, what);
  tally("misuses");
  set_fault(cudaErrorIllegalAddress);
}

void trace_refusal(std::string_view call, int status, std::string_view why) {
  if (settings().trace) fmt::print(stderr, "stand-in: {} returns {}: {}\n", call, status, why);
}

void require_working_device() {
  // A runtime works with any driver of its own major version.
  require(settings().driver_version / 1000 >= CUDART_VERSION / 1000, cudaErrorInsufficientDriver, "the driver is old");
  require(!settings().visible_devices.empty(), cudaErrorNoDevice, "no device is visible");
  if (fault() != cudaSuccess) throw Refusal<cudaError_t>{fault(), "the device has failed"};
}

cudaError_t remember(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

void* new_handle() {
  static std::atomic<uintptr_t> next = 0x100;
  return reinterpret_cast<void*>(next += 0x10);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace stand_in

cudaError_t cudaGetLastError() {
  stand_in::tally(__func__);
  const cudaError_t last = std::exchange(stand_in::last_error, cudaSuccess);
  return stand_in::fault() != cudaSuccess ? stand_in::fault() : last;
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorInsufficientDriver: return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorIllegalState: return "the operation cannot be performed in the present state";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorNotSupported: return "operation not supported";
    case cudaErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated: return "operation failed due to a previous error during capture";
    case cudaErrorStreamCaptureMerge: return "operation would result in a merge of separate capture sequences";
    case cudaErrorStreamCaptureUnmatched: return "capture was not ended in the same stream as it began";
    case cudaErrorStreamCaptureUnjoined: return "capturing stream has unjoined work";
    case cudaErrorStreamCaptureIsolation: return "dependency created on uncaptured work in another stream";
    case cudaErrorStreamCaptureImplicit: return "operation would make the legacy stream depend on a capturing stream";
    case cudaErrorCapturedEvent: return "operation not permitted on an event last recorded in a capturing stream";
    case cudaErrorStreamCaptureWrongThread: return "attempt to terminate a capture sequence from another thread";
    default: return "unrecognized error code";
  }
}
