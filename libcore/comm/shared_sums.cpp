#include "comm/shared_sums.h"

#include <algorithm>

#include "base/machine.h"
#include "comm/collectives.h"
#include "comm/environment.h"
#include "comm/placement.h"

namespace convoy {
namespace {

struct SharingRank {
  bool has_memory;
  bool has_core;
};

}  // namespace

std::optional<SharedSums> open_shared_sums(Communicator& ranks, std::function<void()> meanwhile) {
  const size_t part = HostAllreduce::bytes_per_rank(ranks.size());
  const bool is_wanted = process_environment("CONVOY_SHARED_MEMORY") != "0";
  std::unique_ptr<SharedBlock> block = is_wanted && ranks.is_root() ? SharedBlock::make(ranks.size() * part) : nullptr;
  SharedBlock::Address address = block ? block->address() : SharedBlock::Address();
  ranks.broadcast(std::as_writable_bytes(std::span(&address, 1)));
  if (is_wanted && !ranks.is_root()) block = SharedBlock::find(address);

  const bool has_memory = block && block->reserve(ranks.rank() * part, part);
  const bool has_core = place_rank(all_places(ranks), ranks.rank(), cpu_quota(), 1).has_own_cores;
  const std::vector<SharingRank> all = all_values(ranks, SharingRank{has_memory, has_core});
  if (!std::ranges::all_of(all, &SharingRank::has_memory)) return std::nullopt;

  HostAllreduce allreduce(block->bytes(), ranks.rank(), ranks.size(),
                          {std::ranges::all_of(all, &SharingRank::has_core), std::move(meanwhile)});
  return SharedSums{std::move(block), std::move(allreduce)};
}

}  // namespace convoy
