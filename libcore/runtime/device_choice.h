#pragma once

#include <memory>

#include "job/placement/placement.h"
#include "plan/split/work_split.h"
#include "runtime/compute_options.h"

namespace convoy {

/// One rank's device, and what all the ranks may count on.
struct ChosenDevice {
  DeviceKind kind = DeviceKind::Cpu;  ///< never Auto
  std::unique_ptr<Device> device;
  int64_t own_bytes = 0;  ///< of an accelerator: the least memory that any rank has free there

  bool is_accelerator() const { return device->accelerator() != nullptr; }

  /// As choose_workers(), but that an accelerator is one worker.
  WorkSplit workers(int threads, int64_t share, int64_t gradient_values) const {
    return is_accelerator() ? WorkSplit() : choose_workers(threads, share, gradient_values);
  }

  /// Throws Error unless there is room for `device_bytes` where the device computes, and `host_bytes` besides.
  void check_room(int64_t device_bytes, int64_t host_bytes, const Placement& placement) const;
};

/// Collective, and fails on all ranks together. Auto is a GPU if every rank has one; where there is a driver and it
/// is not, rank 0 says why.
ChosenDevice choose_device(const ComputeOptions& options, Communicator& ranks, const Placement& placement,
                           bool is_deterministic = false);

}  // namespace convoy
