#include "comm/allreduce/shared_sums.h"

#include <algorithm>
#include <set>

#include "base/os/environment.h"
#include "base/os/machine.h"
#include "comm/collectives.h"
#include "comm/progress_thread.h"
#include "comm/rank_places.h"

namespace convoy {
namespace {

struct SharingRank {
  bool has_memory;
  bool has_core;
};

}  // namespace

std::optional<SharedMemory> open_shared_memory(Communicator& ranks, const std::vector<int>& hosts, size_t part_bytes) {
  if (std::set(hosts.begin(), hosts.end()).size() == hosts.size()) return std::nullopt;
  const int host = hosts[ranks.rank()];
  const auto size = static_cast<int>(std::ranges::count(hosts, host));
  const auto place = static_cast<int>(std::ranges::count(std::span(hosts).first(ranks.rank()), host));
  const bool is_wanted = process_environment("CONVOY_SHARED_MEMORY") != "0";
  std::unique_ptr<SharedBlock> block = is_wanted && place == 0 ? SharedBlock::make(size * part_bytes) : nullptr;
  const SharedBlock::Address address = all_values(ranks, block ? block->address() : SharedBlock::Address())[host];
  if (is_wanted && place > 0) block = SharedBlock::find(address);

  const bool has_memory = block && block->reserve(place * part_bytes, part_bytes);
  const bool has_core = core_share(all_places(ranks), ranks.rank(), cpu_quota()) >= 1;
  const std::vector<SharingRank> all = all_values(ranks, SharingRank{has_memory, has_core});
  if (!std::ranges::all_of(all, &SharingRank::has_memory)) return std::nullopt;

  const auto meanwhile = [&ranks] {
    ranks.make_progress();
    ProgressThread::leave_if_dismissed();
  };
  const bool may_poll = std::ranges::all_of(all, &SharingRank::has_core);
  return SharedMemory{std::move(block), part_bytes, place, {may_poll, meanwhile}};
}

std::optional<SharedSums> open_shared_sums(Communicator& ranks, const std::vector<int>& hosts) {
  const auto size = static_cast<int>(std::ranges::count(hosts, hosts[ranks.rank()]));
  std::optional<SharedMemory> memory = open_shared_memory(ranks, hosts, HostAllreduce::bytes_per_rank(size));
  if (!memory) return std::nullopt;
  HostAllreduce allreduce(memory->block->bytes(), memory->place, size, memory->waiting);
  return SharedSums{std::move(memory->block), std::move(allreduce)};
}

}  // namespace convoy
