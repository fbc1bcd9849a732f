#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "comm/communicator.h"
#include "comm/host_allreduce.h"
#include "comm/shared_block.h"

namespace convoy {

/// One rank's end of an allreduce through shared memory. A rank may drop it alone.
struct SharedSums {
  std::unique_ptr<SharedBlock> block;
  HostAllreduce allreduce;
};

/// Collective, among ranks of one host, and makes no sum on `ranks`. Gives nothing on any rank if one of them cannot
/// have the memory, or has CONVOY_SHARED_MEMORY=0. `meanwhile` is as in Waiting.
std::optional<SharedSums> open_shared_sums(Communicator& ranks, std::function<void()> meanwhile);

}  // namespace convoy
