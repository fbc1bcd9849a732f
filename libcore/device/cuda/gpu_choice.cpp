#include "device/cuda/gpu_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "base/error.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "device/cuda/check.h"

namespace convoy::cuda {
namespace {

constexpr int kFirstWithBf16 = 80;

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw Error(fmt::format("{} has no GPU that this process may use{}", host_name(),
                            visible == nullptr ? "" : fmt::format(": CUDA_VISIBLE_DEVICES is {}", in_quotes(visible))),
                "ask the scheduler for one, as `submit --gpus` does, or use --device cpu");
  }
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0 || status == cudaErrorStubLibrary) {
      throw Error(fmt::format("{} has no NVIDIA driver that works: {}", host_name(), cudaGetErrorString(status)),
                  "run on a GPU node, with no stubs folder in LD_LIBRARY_PATH, or use --device cpu");
    }
    throw Error(fmt::format("the NVIDIA driver of {} is for CUDA {}, and convoy was built with {}", host_name(),
                            cuda_version_text(driver), cuda_version_text(CUDART_VERSION)),
                "build convoy with that toolkit, or have the driver updated");
  }
  check(status, "list the GPUs");
  return count;
}

}  // namespace

Gpu take_gpu(const DeviceRequest& request) {
  const int index = request.local_rank % count_gpus();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describe a GPU");
  const auto* id = reinterpret_cast<const uint8_t*>(properties.uuid.bytes);
  Gpu gpu{index, properties.name, fmt::format("{:02x}", fmt::join(id, id + sizeof(properties.uuid.bytes), "")),
          10 * properties.major + properties.minor};
  if (request.precision == Precision::Bf16 && gpu.compute_capability < kFirstWithBf16) {
    throw Error(fmt::format("the {} has no bf16, which needs compute capability 8.0, not {}.{}", gpu.name,
                            properties.major, properties.minor),
                "use --precision f16 or f32");
  }
  check(cudaSetDevice(index), "open a GPU");
  // By default a wait spins, which takes a core from the loader, and which the watchdog would take for progress.
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "open a GPU");
  return gpu;
}

}  // namespace convoy::cuda
