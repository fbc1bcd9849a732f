#include "comm/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace convoy {
namespace {

constexpr int64_t kMostBytesOfLatency = 1024;
constexpr int64_t kLeastBytesOfBandwidth = 256 << 10;

/// The cost of one allreduce algorithm: its hops, and the bytes that a rank sends as a multiple of the array's size.
struct SumCost {
  double hops;
  double share;
};

/// The costs of recursive doubling, of halving and doubling, and of the ring. See P2PAllreduce.
std::array<SumCost, 3> sum_costs(int ranks) {
  const double core = std::bit_floor(static_cast<unsigned>(ranks));
  const double guests = core < ranks ? 2 : 0;
  const double levels = std::log2(core);
  return {{{levels + guests, levels + guests},
           {2 * levels + guests, 2 * (core - 1) / core + guests},
           {2.0 * (ranks - 1), 2.0 * (ranks - 1) / ranks}}};
}

}  // namespace

Link::Link(double latency, double bandwidth) : latency_(latency), bandwidths_{{0, bandwidth}} {}

Link::Link(std::vector<Timing> timings, int ranks) {
  std::ranges::stable_sort(timings, {}, &Timing::bytes);
  // An empty sum sends nothing.
  std::erase_if(timings, [](const Timing& timing) { return timing.bytes == 0; });
  const std::array<SumCost, 3> costs = sum_costs(ranks);
  std::vector<double> small;
  for (const Timing& timing : timings) {
    if (timing.bytes <= kMostBytesOfLatency) small.push_back(timing.seconds);
  }
  std::ranges::sort(small);
  knows_latency_ = !small.empty();
  if (knows_latency_) latency_ = small[(small.size() - 1) / 2] / costs[0].hops;
  knows_bandwidth_ = !timings.empty() && timings.back().bytes >= kLeastBytesOfBandwidth;

  for (const auto& [bytes, seconds] : timings) {
    // The lowest bandwidth with which some algorithm would take the measured time.
    double bandwidth = HUGE_VAL;
    for (const auto [hops, share] : costs) {
      const double sending = seconds - hops * latency_;
      if (sending > 0) bandwidth = std::min(bandwidth, share * static_cast<double>(bytes) / sending);
    }
    if (bytes > kMostBytesOfLatency && std::isfinite(bandwidth)) bandwidths_.emplace_back(bytes, bandwidth);
  }
  if (!bandwidths_.empty()) return;
  bandwidths_ = {{0, HUGE_VAL}};
  knows_bandwidth_ = false;
}

double Link::bandwidth_for(int64_t bytes) const {
  const auto above = std::ranges::upper_bound(bandwidths_, bytes, {}, &std::pair<int64_t, double>::first);
  if (above == bandwidths_.begin()) return above->second;
  const auto& [low_bytes, low] = above[-1];
  if (above == bandwidths_.end()) return low;
  return std::lerp(low, above->second,
                   static_cast<double>(bytes - low_bytes) / static_cast<double>(above->first - low_bytes));
}

double Link::sum_seconds(int64_t bytes, int ranks) const {
  if (ranks == 1 || bytes == 0) return 0;
  double least = HUGE_VAL;
  for (const auto [hops, share] : sum_costs(ranks))
    least = std::min(least, hops * latency_ + share * static_cast<double>(bytes) / bandwidth_for(bytes));
  return least;
}

std::string Link::describe() const {
  return fmt::format(
      "{} and {}",
      knows_latency_ ? "a latency of " + latency_text(latency_) : "an unknown latency (it takes -b 1K or less)",
      knows_bandwidth_ ? "a bandwidth of " + bandwidth_text(bandwidth())
                       : "an unknown bandwidth (it takes -e 256K or more)");
}

std::string latency_text(double seconds) {
  if (seconds >= 1e-3) return fmt::format("{:.1f} milliseconds", 1e3 * seconds);
  return fmt::format("{:.{}f} microseconds", 1e6 * seconds, seconds < 1e-5 ? 1 : 0);
}

std::string bandwidth_text(double bytes_per_second) {
  const auto with_prefix = [](double value, const char* unit) {
    const bool is_giga = value >= 999.5e6;
    value /= is_giga ? 1e9 : 1e6;
    return fmt::format("{:.{}f} {}{}/s", value, value < 10 ? 2 : value < 100 ? 1 : 0, is_giga ? 'G' : 'M', unit);
  };
  return fmt::format("{} ({})", with_prefix(bytes_per_second, "B"), with_prefix(8 * bytes_per_second, "bit"));
}

}  // namespace convoy
