#pragma once

#include <memory>
#include <optional>

#include "comm/allreduce/host_allreduce.h"
#include "comm/allreduce/shared_block.h"
#include "comm/communicator.h"

namespace convoy {

/// One rank's end of an allreduce through shared memory. A rank may drop it alone.
struct SharedSums {
  std::unique_ptr<SharedBlock> block;
  HostAllreduce allreduce;
};

/// Collective. Joins the ranks of each host, where `hosts` is from Communicator::find_hosts(). Gives nothing on any
/// rank if each is alone on its host, or if one cannot have the memory or has CONVOY_SHARED_MEMORY=0. `ranks` must
/// outlive it.
std::optional<SharedSums> open_shared_sums(Communicator& ranks, const std::vector<int>& hosts);

}  // namespace convoy
