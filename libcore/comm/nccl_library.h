#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "comm/device_communicator.h"
#include "comm/fault.h"

// The interface of the module libconvoy-nccl.so. Failures are thrown as Error.

namespace convoy {

/// An ncclUniqueId, by which the ranks find each other.
using NcclId = std::array<std::byte, 128>;

/// The destructor waits for the other ranks, unless an exception is in flight or fault() reports a failure.
class NcclCommunicator : public DeviceCommunicator {
 public:
  /// The failure of queued work, if any. Such work never finishes. Any thread may call this.
  virtual std::optional<Fault> fault() const = 0;
};

class NcclLibrary {
 public:
  virtual ~NcclLibrary() = default;

  /// The library's name and version, such as "NCCL 2.28.9".
  virtual std::string describe() const = 0;

  /// One rank calls this, and sends the id to the others.
  virtual NcclId new_id() const = 0;

  /// Collective, on the calling thread's GPU. If it throws on one rank, it may never return on the others.
  virtual std::unique_ptr<NcclCommunicator> join(const NcclId& id, int rank, int size, void* stream) const = 0;
};

/// The type of the module's entry point, convoy_open_nccl.
using OpenNccl = const NcclLibrary*();

}  // namespace convoy
