#pragma once

#include <memory>
#include <optional>

#include "comm/allreduce/host_allreduce.h"
#include "comm/allreduce/shared_block.h"
#include "comm/communicator.h"

namespace convoy {

/// One rank's end of an allreduce through shared memory. Destroying it is not collective.
struct SharedSums {
  std::unique_ptr<SharedBlock> block;
  HostAllreduce allreduce;
};

/// Collective. Sets up shared memory among the ranks of each host. `hosts` comes from Communicator::find_hosts().
/// Returns nothing on all ranks if every rank is alone on its host, or if any rank cannot get the memory or has
/// CONVOY_SHARED_MEMORY=0. `ranks` must outlive the result.
std::optional<SharedSums> open_shared_sums(Communicator& ranks, const std::vector<int>& hosts);

}  // namespace convoy
