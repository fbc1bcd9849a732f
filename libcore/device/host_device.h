#pragma once

#include <algorithm>
#include <utility>

#include "device/device.h"

namespace convoy {

/// The memory of a device that computes in the process's own.
class HostDevice : public Device {
 public:
  DeviceBuffer allocate(int64_t bytes) const final;

  void clear(std::span<float> values) const final { std::ranges::fill(values, 0.0F); }
  void upload(std::span<const float> source, float* destination) const final { std::ranges::copy(source, destination); }
  void download(const float* source, std::span<float> destination) const final {
    std::copy_n(source, destination.size(), destination.begin());
  }
};

/// A kernel that keeps nothing between calls, from a function of its arguments.
template <typename Function>
std::unique_ptr<Kernel> kernel_from(Function function, int64_t scratch_bytes = 0) {
  class FunctionKernel final : public Kernel {
   public:
    FunctionKernel(Function body, int64_t scratch) : body_(std::move(body)), scratch_bytes_(scratch) {}
    int64_t scratch_bytes() const override { return scratch_bytes_; }
    void run(const KernelArgs& args) override { body_(args); }

   private:
    Function body_;
    int64_t scratch_bytes_;
  };
  return std::make_unique<FunctionKernel>(std::move(function), scratch_bytes);
}

}  // namespace convoy
