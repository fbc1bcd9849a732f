#pragma once

#include <memory>

#include "job/placement/placement.h"
#include "plan/split/work_split.h"
#include "runtime/compute_options.h"

namespace convoy {

/// This rank's device, and the device memory that every rank can rely on.
struct ChosenDevice {
  DeviceKind kind = DeviceKind::Cpu;  ///< never Auto
  std::unique_ptr<Device> device;
  int64_t own_bytes = 0;  ///< for an accelerator, the least free memory that any rank has on its own

  bool is_accelerator() const { return device->accelerator() != nullptr; }

  /// As choose_workers(), except that an accelerator has a single worker.
  WorkSplit workers(int threads, int64_t share) const {
    return is_accelerator() ? WorkSplit() : choose_workers(threads, share);
  }

  /// Throws Error unless `device_bytes` fit in the device's memory and a further `host_bytes` fit in the host's.
  void check_room(int64_t device_bytes, int64_t host_bytes, const Placement& placement) const;
};

/// Collective, and fails on all ranks together. Auto picks the GPU if every rank has one. If Auto picks the CPU
/// although a GPU driver is installed, rank 0 prints the reason.
ChosenDevice choose_device(const ComputeOptions& options, Communicator& ranks, const Placement& placement,
                           bool is_deterministic = false);

}  // namespace convoy
