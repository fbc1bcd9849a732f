#pragma once

#include <memory>
#include <optional>

#include "comm/allreduce/host_allreduce.h"
#include "comm/allreduce/shared_block.h"
#include "comm/communicator.h"

namespace convoy {

/// A block of memory that the ranks of one host share, with a part for each.
struct SharedMemory {
  std::unique_ptr<SharedBlock> block;
  size_t part_bytes = 0;
  int place = 0;  ///< this rank's index among those of its host
  Waiting waiting;
};

/// Collective. `hosts` comes from Communicator::find_hosts(), and `part_bytes` is a whole number of pages, the same on
/// all ranks of a host. Returns nothing on all ranks if every rank is alone on its host, or if any rank cannot get the
/// memory or has CONVOY_SHARED_MEMORY=0. `ranks` must outlive the result.
std::optional<SharedMemory> open_shared_memory(Communicator& ranks, const std::vector<int>& hosts, size_t part_bytes);

/// One rank's end of an allreduce through shared memory. Destroying it is not collective.
struct SharedSums {
  std::unique_ptr<SharedBlock> block;
  HostAllreduce allreduce;
};

/// Collective. As open_shared_memory().
std::optional<SharedSums> open_shared_sums(Communicator& ranks, const std::vector<int>& hosts);

}  // namespace convoy
