#include "comm/together.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/os/machine.h"
#include "base/text.h"
#include "comm/collectives.h"

namespace convoy {
namespace {

/// Collective. The number of ranks on which `condition` is true.
int count_ranks(Communicator& ranks, bool condition) {
  std::array<float, 1> count{condition ? 1.0F : 0.0F};
  ranks.allreduce_sum(count, count);
  return static_cast<int>(count[0]);
}

}  // namespace

void share_failure(Communicator& ranks, const std::exception_ptr& failure) {
  const int failures = count_ranks(ranks, failure != nullptr);
  if (failures == 0) return;

  Error error = failure ? as_error(failure) : Error("");
  const bool everywhere = failures == ranks.size();
  if (!everywhere && !ranks.is_root()) error = error.at(fmt::format("rank {} on {}", ranks.rank(), host_name()));
  const std::vector<uint8_t> failed = all_values<uint8_t>(ranks, failure ? 1 : 0);
  const size_t first = std::ranges::find(failed, 1) - failed.begin();
  const std::string message = all_texts(ranks, error.what())[first];
  const std::string hint = all_texts(ranks, error.hint())[first];
  throw SharedError(Error(message, hint, all_values(ranks, error.kind())[first]));
}

void on_root(Communicator& ranks, FunctionRef<void()> work) {
  together(ranks, [&] {
    if (ranks.is_root()) work();
  });
}

void require_agreement(Communicator& ranks, const std::string& value, const std::string& what,
                       const std::string& hint) {
  std::string value_of_root = value;
  broadcast_all(ranks, value_of_root);
  if (count_ranks(ranks, value != value_of_root) == 0) return;

  const std::vector<std::string> values = all_texts(ranks, value);
  const std::vector<std::string> hosts = all_texts(ranks, host_name());
  std::vector<std::string> accounts;
  for (size_t rank = 0; rank < values.size(); ++rank) {
    if (rank == 0 || values[rank] != values[0])
      accounts.push_back(fmt::format("rank {} on {} has {}", rank, hosts[rank], values[rank]));
  }
  throw SharedError(Error(fmt::format("{} differ: {}", what, list_text(accounts)), hint));
}

}  // namespace convoy
