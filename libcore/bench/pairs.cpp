#include "bench/pairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/io/progress.h"
#include "base/stopwatch.h"

#include "comm/collectives.h"
#include "comm/link.h"

namespace convoy {
namespace {

constexpr int kPings = 20;
constexpr int kLoads = 3;
constexpr double kSlowBandwidthShare = 0.5;
constexpr double kSlowLatencyRatio = 4;
constexpr double kLeastSlowLatency = 20e-6;  // below this, which cores the ranks run on matters more than the link

/// Returns `rank` itself if it sits the round out. There are as many rounds as ranks.
int partner_in_round(int rank, int round, int ranks) { return (round - rank + ranks) % ranks; }

/// Returns the shortest of `tries` round trips, since others may be using the link. Both ranks call it, but only the
/// sender's result is valid.
double round_trip(Communicator& ranks, int sender, int receiver, std::span<std::byte> message, int tries) {
  const std::span<std::byte> receipt = message.first(1);
  double best = HUGE_VAL;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const Stopwatch time;
    if (ranks.rank() == sender) {
      ranks.send(message, receiver);
      ranks.receive(receipt, receiver);
    } else {
      ranks.receive(message, sender);
      ranks.send(receipt, sender);
    }
    best = std::min(best, time.seconds());
  }
  return best;
}

/// Both ranks call it, but only the result on `first` is valid.
PairTiming time_pair(Communicator& ranks, int first, int second, std::span<std::byte> message) {
  const double ping = round_trip(ranks, first, second, message.first(1), kPings);
  const double there = round_trip(ranks, first, second, message, kLoads);
  double back = round_trip(ranks, second, first, message, kLoads);
  if (ranks.rank() == second) ranks.send(bytes_of_value(back), first);
  if (ranks.rank() == first) ranks.receive(writable_bytes_of_value(back), second);
  return {first, second, ping / 2, static_cast<double>(message.size()) / std::max(there, back)};
}

/// The host that is in every slow pair, if there is just one.
std::string suspect_text(const std::vector<PairTiming>& pairs, const std::vector<std::string>& hosts) {
  std::map<std::string, int64_t> counts;
  for (const PairTiming& pair : pairs) {
    if (!pair.is_slow) continue;
    ++counts[hosts[pair.first]];
    if (hosts[pair.second] != hosts[pair.first]) ++counts[hosts[pair.second]];
  }
  const int64_t slow = std::ranges::count(pairs, true, &PairTiming::is_slow);
  std::erase_if(counts, [&](const auto& entry) { return entry.second < slow; });
  if (counts.size() != 1) return "";
  return fmt::format("# Every slow link ends at {}: check its load, its cable and its port.\n", counts.begin()->first);
}

}  // namespace

std::vector<PairTiming> time_pairs(Communicator& ranks, int64_t bytes) {
  const std::vector<int> hosts = ranks.find_hosts();
  Bytes message(bytes);
  std::vector<PairTiming> pairs;
  Progress progress("pairs", ranks.size(), Progress::Unit::Work);
  for (int round = 0; round < ranks.size(); ++round, progress.advance(1)) {
    ranks.barrier();
    const int partner = partner_in_round(ranks.rank(), round, ranks.size());
    if (partner == ranks.rank()) continue;
    PairTiming pair = time_pair(ranks, std::min(ranks.rank(), partner), std::max(ranks.rank(), partner), message);
    pair.is_within_host = hosts[partner] == hosts[ranks.rank()];
    if (pair.first == ranks.rank()) pairs.push_back(pair);
  }
  std::ranges::sort(pairs, {}, &PairTiming::second);
  append_on_root(ranks, pairs);
  mark_slow_pairs(pairs);
  return pairs;
}

void mark_slow_pairs(std::vector<PairTiming>& pairs) {
  for (const bool is_within_host : {false, true}) {
    std::vector<double> latencies;
    std::vector<double> bandwidths;
    for (const PairTiming& pair : pairs) {
      if (pair.is_within_host != is_within_host) continue;
      latencies.push_back(pair.latency);
      bandwidths.push_back(pair.bandwidth);
    }
    std::ranges::sort(latencies);
    std::ranges::sort(bandwidths, std::greater());
    // Not the median, since one bad host of three spoils most pairs.
    const size_t good = latencies.size() / 4;
    for (PairTiming& pair : pairs) {
      if (pair.is_within_host != is_within_host) continue;
      pair.is_slow = pair.bandwidth < kSlowBandwidthShare * bandwidths[good] ||
                     pair.latency > std::max(kSlowLatencyRatio * latencies[good], kLeastSlowLatency);
    }
  }
}

std::string pairs_text(const std::vector<PairTiming>& pairs, const std::vector<std::string>& hosts) {
  std::string text = "#   rank    rank  latency (us)  bandwidth (GB/s)  hosts\n";
  std::string verdicts;
  for (const auto& [first, second, latency, bandwidth, is_within_host, is_slow] : pairs) {
    text += fmt::format("# {:6}  {:6}  {:12.2f}  {:16.3f}  {}, {}\n", first, second, 1e6 * latency, bandwidth / 1e9,
                        hosts[first], hosts[second]);
    if (!is_slow) continue;
    verdicts += fmt::format("# Slow link: rank {} on {} and rank {} on {}, with {} and {}.\n", first, hosts[first],
                            second, hosts[second], latency_text(latency), bandwidth_text(bandwidth));
  }
  if (!verdicts.empty()) return text + verdicts + suspect_text(pairs, hosts) + "#\n";
  return text + (pairs.size() > 1 ? "# No link is much slower than the others.\n#\n" : "#\n");
}

}  // namespace convoy
