#include "train/log/wait_monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/io/console.h"
#include "comm/collectives.h"

namespace convoy {
namespace {

constexpr double kWorstFairShare = 1.0 / 3;
constexpr int64_t kFirstReviewSteps = 4;
// On one host a shorter wait is more often another program's passing load.
constexpr double kLeastSecondsOnHosts = 1;
constexpr double kLeastSecondsOnOneHost = 20;

}  // namespace

void WaitMonitor::add_step(double seconds, double waited, bool is_last, Communicator& ranks) {
  // A host that queues whole steps waits for its GPU all the time.
  if (setup_.queue || ranks.size() == 1) return;
  ++steps_;
  seconds_ += seconds + uncounted_;
  waited_ += waited + uncounted_;
  gathering_ += std::exchange(uncounted_, 0);
  const bool is_due = is_last || (steps_ >= kFirstReviewSteps && std::has_single_bit<uint64_t>(steps_));
  if (has_warned_ || !is_due || setup_.strategy.waits_by_design(setup_, steps_)) return;
  const std::vector<std::array<double, 2>> all = all_values(ranks, std::array{seconds_, share()});
  if (all[0][0] < (spans_hosts_ ? kLeastSecondsOnHosts : kLeastSecondsOnOneHost)) return;
  std::vector<double> shares(all.size());
  std::ranges::transform(all, shares.begin(), [](const auto& one) { return one[1]; });
  has_warned_ = std::ranges::max(shares) > kWorstFairShare;
  if (has_warned_) warn(warning(shares));
}

std::string WaitMonitor::warning(std::span<const double> shares) const {
  const auto least = std::ranges::min_element(shares);
  const auto most = std::ranges::max_element(shares);

  // Advise no other strategy for a reproducible run, or for row updates, where it would send every row.
  const bool is_exact = setup_.must_reproduce || setup_.program.updates_rows();
  const bool is_uneven = *least < *most / 2;  // the slowest rank waits only for the interconnect
  const auto advise = [&](const char* cause, const std::string& cure) {
    return fmt::format("the ranks spend up to {:.0f}% of their time {}; {} would help", 100 * *most, cause, cure);
  };
  if (2 * gathering_ > waited_)
    return advise("agreeing on models to validate or keep", "--keep 0 and a longer --val-every");
  if (const std::string cure = setup_.strategy.stall_advice(setup_, is_uneven); !cure.empty())
    return advise("waiting for each other's steps", cure);
  if (is_uneven) {
    const bool suits_async = !is_exact && setup_.is_on_host && setup_.sums_exactly();
    return fmt::format("rank {} spends {:.0f}% of its time waiting, since rank {} is slower; {}", most - shares.begin(),
                       100 * *most, least - shares.begin(),
                       suits_async ? "--sync async would let the others go on" : "check its load, cores and disks");
  }
  if (!spans_hosts_) return advise("waiting for each other", "a larger --batch-size, or one rank with more --threads,");
  const std::string cure = is_exact ? "a larger --batch-size or fewer hosts"
                                    : setup_.strategy.slow_link_advice(setup_, *most / std::max(1 - *most, 1e-3));
  return advise("waiting for the interconnect", cure) + " (see convoy-interconnect(7))";
}

}  // namespace convoy
