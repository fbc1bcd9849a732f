#include "train/wait_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/console.h"
#include "comm/collectives.h"

namespace convoy {
namespace {

constexpr double kWorstFairShare = 1.0 / 3;
constexpr int64_t kFirstReviewSteps = 4;
// On one host a shorter wait is more often another program's passing load.
constexpr double kLeastSecondsOnHosts = 1;
constexpr double kLeastSecondsOnOneHost = 20;

}  // namespace

int64_t interval_to_hide(double steps) {
  const auto every = static_cast<uint64_t>(std::min(4 * steps, 1e9));
  return std::max(SyncSettings::kUsualEvery, static_cast<int64_t>(std::bit_ceil(every)));
}

void WaitWatch::add_step(double seconds, double waited, bool is_last, Communicator& ranks) {
  // A host that queues whole steps waits for its GPU all the time.
  if (plan_.queue || ranks.size() == 1) return;
  ++steps_;
  seconds_ += seconds;
  waited_ += waited;
  const bool is_due = is_last || (steps_ >= kFirstReviewSteps && std::has_single_bit<uint64_t>(steps_));
  if (has_warned_ || !is_due) return;
  const std::vector<std::array<double, 2>> all = all_values(ranks, std::array{seconds_, share()});
  if (all[0][0] < (spans_hosts_ ? kLeastSecondsOnHosts : kLeastSecondsOnOneHost)) return;
  std::vector<double> shares(all.size());
  std::ranges::transform(all, shares.begin(), [](const auto& one) { return one[1]; });
  has_warned_ = std::ranges::max(shares) > kWorstFairShare;
  if (has_warned_) warn(warning(shares));
}

std::string WaitWatch::warning(std::span<const double> shares) const {
  const auto [least, most] = std::ranges::minmax_element(shares);
  const bool is_exact = plan_.is_reproducible();
  // The slowest rank waits only for the network.
  if (*least < *most / 2) {
    const char* cure = plan_.sync.kind == SyncKind::Async ? "a larger --staleness would let the others go on"
                       : is_exact || !plan_.is_on_host    ? "check that rank's load, cores and disks"
                                                          : "--sync async would let the others go on";
    return fmt::format("rank {} spends {:.0f}% of its time waiting, since rank {} is slower; {}", most - shares.begin(),
                       100 * *most, least - shares.begin(), cure);
  }
  if (!spans_hosts_) {
    return fmt::format(
        "the ranks spend up to {:.0f}% of their time waiting for each other; a larger --batch-size, or one rank with "
        "more --threads, would help",
        100 * *most);
  }
  return fmt::format(
      "the ranks spend up to {:.0f}% of their time waiting for the network; {} would help (see convoy-networks(7))",
      100 * *most, is_exact ? "a larger --batch-size or fewer hosts" : network_advice(*most));
}

std::string WaitWatch::network_advice(double share) const {
  const SyncSettings& sync = plan_.sync;
  const double wait_in_steps = share / std::max(1 - share, 1e-3);
  if (sync.kind == SyncKind::Average) {
    const double exchange = static_cast<double>(sync.delay) + wait_in_steps * static_cast<double>(sync.every);
    return fmt::format("--sync-every {}{}", interval_to_hide(exchange),
                       sync.compression.is_lossy() ? "" : " or --compress bf16");
  }
  std::string advice = fmt::format("--sync average --sync-every {}", interval_to_hide(wait_in_steps));
  if (sync.kind == SyncKind::Async) return advice;
  if (sync.compression.kind != Compression::Kind::PowerSgd) advice = "--compress powersgd:4 or " + advice;
  if (!sync.compression.is_lossy() && wait_in_steps <= 1) advice = "--compress bf16";
  const Range batch = plan_.batch_of(0);
  if (plan_.rounds.norm_group > 0 && plan_.rounds.spans_ranks(batch, 0))
    advice += fmt::format(", and a --batch-size that is a multiple of {},", plan_.rounds.norm_group * plan_.rank_count);
  return advice;
}

}  // namespace convoy
