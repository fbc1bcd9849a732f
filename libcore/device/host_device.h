#pragma once

#include <algorithm>

#include "device/device.h"

namespace convoy {

/// Base of the devices that compute in the process's own memory.
class HostDevice : public Device {
 public:
  DeviceBuffer allocate(int64_t bytes) const final;

  double measure_peak_flops(ThreadPool& workers, int threads) const final;

  std::span<const float> readable(std::span<const float> array, std::vector<float>& /*spare*/) const final {
    return array;
  }
  void clear(std::span<float> values) const final { std::ranges::fill(values, 0.0F); }
  void upload(std::span<const float> source, float* destination) const final { std::ranges::copy(source, destination); }
  void download(const float* source, std::span<float> destination) const final {
    std::copy_n(source, destination.size(), destination.begin());
  }
};

}  // namespace convoy
