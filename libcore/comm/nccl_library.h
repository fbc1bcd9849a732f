#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "comm/device_communicator.h"
#include "comm/fault.h"

// What the module libconvoy-nccl.so offers. Failures are thrown as Error.

namespace convoy {

/// By which the ranks find each other.
using NcclId = std::array<std::byte, 128>;

/// Destroying it waits for the other ranks, unless an exception is under way or it has a fault.
class NcclCommunicator : public DeviceCommunicator {
 public:
  /// What has gone wrong in work that was queued, which will then never finish. Any thread may ask.
  virtual std::optional<Fault> fault() const = 0;
};

class NcclLibrary {
 public:
  virtual ~NcclLibrary() = default;

  /// Such as "NCCL 2.28.9".
  virtual std::string describe() const = 0;

  /// For one rank to call, and to pass to the others.
  virtual NcclId new_id() const = 0;

  /// Collective, on the calling thread's GPU. If it throws on one rank, it may never return on the others.
  virtual std::unique_ptr<NcclCommunicator> join(const NcclId& id, int rank, int size, void* stream) const = 0;
};

/// The function convoy_open_nccl of the module.
using OpenNccl = const NcclLibrary*();

}  // namespace convoy
