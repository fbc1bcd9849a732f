#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string_view>

#include "base/error.h"
#include "base/os/module.h"
#include "device/device.h"

// Tests with "Cuda" in their names run on a GPU, or on the stand-in: CONVOY_MODULES and LD_LIBRARY_PATH decide.

namespace convoy {

/// Keeps a device from test to test, since cuBLAS and cuDNN are slow to start, and closes it before CUDA ends.
class CudaDevices : public testing::Environment {
 public:
  const Device& open(Precision precision) {
    if (precision != precision_) device_.reset();
    precision_ = precision;
    if (device_ == nullptr) device_ = make_device(DeviceKind::Cuda, {.precision = precision});
    return *device_;
  }

  void TearDown() override { device_.reset(); }

 private:
  Precision precision_ = Precision::F32;
  std::unique_ptr<Device> device_;
};

inline auto* const kCudaDevices = static_cast<CudaDevices*>(testing::AddGlobalTestEnvironment(new CudaDevices));

/// Calls `check(device)`, or skips the test if the hardware is absent. A setup that is broken fails it.
template <typename Check>
void on_cuda(Precision precision, const Check& check) {
  if (!has_module("cuda")) GTEST_SKIP() << "CONVOY_MODULES names no folder with the cuda module";
  const Device* device = nullptr;
  try {
    device = &kCudaDevices->open(precision);
  } catch (const Error& error) {
    for (const char* absence : {" has no NVIDIA driver", " has no GPU", " has no bf16"}) {
      if (std::string_view(error.what()).find(absence) != std::string_view::npos) GTEST_SKIP() << error.what();
    }
    throw;
  }
  device->enter_worker(1);
  check(*device);
}

}  // namespace convoy
