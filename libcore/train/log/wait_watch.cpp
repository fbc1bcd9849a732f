#include "train/log/wait_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/io/console.h"
#include "comm/collectives.h"
#include "train/strategies/async/server_messages.h"

namespace convoy {
namespace {

constexpr double kWorstFairShare = 1.0 / 3;
constexpr int64_t kFirstReviewSteps = 4;
// On one host a shorter wait is more often another program's passing load.
constexpr double kLeastSecondsOnHosts = 1;
constexpr double kLeastSecondsOnOneHost = 20;

/// A usual value for --sync-every at which an exchange that takes as long as `steps` steps hides behind the next ones.
int64_t interval_to_hide(double steps) {
  const auto every = static_cast<uint64_t>(std::min(4 * steps, 1e9));
  return std::max(SyncSettings::kUsualEvery, static_cast<int64_t>(std::bit_ceil(every)));
}

}  // namespace

void WaitWatch::add_step(double seconds, double waited, bool is_last, Communicator& ranks) {
  // A host that queues whole steps waits for its GPU all the time.
  if (setup_.queue || ranks.size() == 1) return;
  ++steps_;
  seconds_ += seconds + uncounted_;
  waited_ += waited + uncounted_;
  gathering_ += std::exchange(uncounted_, 0);
  const bool is_due = is_last || (steps_ >= kFirstReviewSteps && std::has_single_bit<uint64_t>(steps_));
  // While the bound on staleness grows, ranks wait by design.
  const bool is_ramping =
      setup_.sync.kind == SyncKind::Async && setup_.sync.staleness_at(steps_) < setup_.sync.staleness;
  if (has_warned_ || !is_due || is_ramping) return;
  const std::vector<std::array<double, 2>> all = all_values(ranks, std::array{seconds_, share()});
  if (all[0][0] < (spans_hosts_ ? kLeastSecondsOnHosts : kLeastSecondsOnOneHost)) return;
  std::vector<double> shares(all.size());
  std::ranges::transform(all, shares.begin(), [](const auto& one) { return one[1]; });
  has_warned_ = std::ranges::max(shares) > kWorstFairShare;
  if (has_warned_) warn(warning(shares));
}

std::string WaitWatch::warning(std::span<const double> shares) const {
  const auto least = std::ranges::min_element(shares);
  const auto most = std::ranges::max_element(shares);
  const SyncSettings& sync = setup_.sync;
  // Other strategies would send all of the rows.
  const bool is_exact = setup_.is_reproducible() || setup_.program.updates_rows();
  const bool is_uneven = *least < *most / 2;  // the slowest rank waits only for the network
  const auto advise = [&](const char* cause, const char* cure) {
    return fmt::format("the ranks spend up to {:.0f}% of their time {}; {} would help", 100 * *most, cause, cure);
  };
  if (2 * gathering_ > waited_)
    return advise("agreeing on models to validate or keep", "--keep 0 and a longer --val-every");
  if (sync.kind == SyncKind::Async && (is_uneven || sync.staleness < kTicketsInHand * setup_.rank_count))
    return advise("waiting for each other's steps", "a larger --staleness");
  if (is_uneven) {
    const bool suits_async = !is_exact && setup_.is_on_host && setup_.sums_exactly();
    return fmt::format("rank {} spends {:.0f}% of its time waiting, since rank {} is slower; {}", most - shares.begin(),
                       100 * *most, least - shares.begin(),
                       suits_async ? "--sync async would let the others go on" : "check its load, cores and disks");
  }
  if (!spans_hosts_) return advise("waiting for each other", "a larger --batch-size, or one rank with more --threads,");
  const std::string cure = is_exact ? "a larger --batch-size or fewer hosts" : network_advice(*most);
  return advise("waiting for the network", cure.c_str()) + " (see convoy-networks(7))";
}

std::string WaitWatch::network_advice(double share) const {
  const SyncSettings& sync = setup_.sync;
  const double wait_in_steps = share / std::max(1 - share, 1e-3);
  if (sync.kind == SyncKind::Average) {
    const double exchange = static_cast<double>(sync.delay) + wait_in_steps * static_cast<double>(sync.every);
    const int64_t every = std::max(interval_to_hide(exchange), sync.every);
    return fmt::format("--sync-every {} --sync-delay {}{}", every, every / 4,
                       sync.compression.is_lossy() ? "" : ", or --compress bf16,");
  }
  std::string advice = fmt::format("--sync average --sync-every {}", interval_to_hide(wait_in_steps));
  if (sync.kind == SyncKind::Async) return advice;
  if (sync.compression.kind != Compression::Kind::PowerSgd) advice = "--compress powersgd:4 or " + advice;
  if (!sync.compression.is_lossy() && wait_in_steps <= 1) advice = "--compress bf16";
  const Range batch = setup_.batch_of(0);
  if (setup_.batch_split.norm_group > 0 && setup_.batch_split.spans_ranks(batch, 0))
    advice += fmt::format(", and a --batch-size that is a multiple of {},",
                          setup_.batch_split.norm_group * setup_.rank_count);
  return advice;
}

}  // namespace convoy
