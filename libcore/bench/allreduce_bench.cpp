// The report follows nccl-tests column for column, so that its parsers read it.

#include "bench/allreduce_bench.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/json.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "bench/pairs.h"
#include "comm/collectives.h"

namespace convoy {
namespace {

constexpr int64_t kLeastPairBytes = 256 << 10;
constexpr int64_t kMostPairBytes = 4 << 20;

struct Bandwidths {
  double algorithm;  ///< GB/s
  double bus;        ///< `algorithm`, scaled to what one link must carry, so that rank counts can be compared
};

Bandwidths bandwidths(int64_t bytes, const AllreduceTiming& timing, int ranks) {
  const double algorithm = static_cast<double>(bytes) / timing.seconds / 1e9;
  return {algorithm, algorithm * 2 * (ranks - 1) / ranks};
}

std::string timing_columns(int64_t bytes, const AllreduceTiming& timing, int ranks) {
  const Bandwidths rates = bandwidths(bytes, timing, ranks);
  // A third decimal, because a slow link has less than 0.01 GB/s.
  return fmt::format(" {:9.2f} {:7.3f} {:7.3f} {:>6}", 1e6 * timing.seconds, rates.algorithm, rates.bus,
                     timing.wrong ? std::to_string(*timing.wrong) : "N/A");
}

Json timing_json(int64_t bytes, const AllreduceTiming& timing, int ranks) {
  const Bandwidths rates = bandwidths(bytes, timing, ranks);
  return {{"bytes", bytes},
          {"time_us", 1e6 * timing.seconds},
          {"algbw_gbytes_s", rates.algorithm},
          {"busbw_gbytes_s", rates.bus},
          {"wrong", timing.wrong ? Json(*timing.wrong) : Json()}};
}

std::string heading(const AllreduceBenchOptions& options, const std::vector<AllreduceRow>& rows,
                    const std::vector<std::string>& ranks) {
  const bool by_factor = options.factor() > 1;
  std::string text = fmt::format(
      "# nThread 1 nGpus 1 minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} validation: {}\n#\n# Using "
      "devices\n",
      rows.front().bytes, rows.back().bytes, by_factor ? options.factor() : options.step(),
      by_factor ? "factor" : "bytes", options.warmup_iterations, options.iterations, options.checks);
  for (const std::string& rank : ranks) text += rank;
  const auto line = [](const char* message, const char* timing) {
    return fmt::format("#{0}{1}{1}\n", message, timing);
  };
  return text + fmt::format("#\n#{:53}{:^33}{:^33}\n", "", "out-of-place", "in-place") +
         line("       size         count      type   redop    root  ", "      time   algbw   busbw #wrong") +
         line("        (B)    (elements)                            ", "      (us)  (GB/s)  (GB/s)       ");
}

/// Collective.
void add_pairs(int64_t largest_bytes, Communicator& ranks, std::string& text, Json& report) {
  const std::vector<PairTiming> pairs = time_pairs(ranks, std::clamp(largest_bytes, kLeastPairBytes, kMostPairBytes));
  const std::vector<std::string> hosts = all_texts(ranks, host_name());
  text += pairs_text(pairs, hosts);
  report["pairs"] = Json::array();
  for (const PairTiming& pair : pairs) {
    report["pairs"].push_back({{"ranks", {pair.first, pair.second}},
                               {"hosts", {hosts[pair.first], hosts[pair.second]}},
                               {"latency_us", 1e6 * pair.latency},
                               {"bandwidth_gbytes_s", pair.bandwidth / 1e9},
                               {"slow", pair.is_slow}});
  }
}

void add_summary(const AllreduceSweep& sweep, int ranks, std::string& text, Json& report) {
  report["latency_us"] = report["bandwidth_gbytes_s"] = Json();
  if (ranks == 1) return;
  const Link link = link_of(sweep, ranks);
  if (link.knows_latency()) report["latency_us"] = 1e6 * link.latency();
  if (link.knows_bandwidth()) report["bandwidth_gbytes_s"] = link.bandwidth() / 1e9;
  text += fmt::format("# These {} ranks are joined with {}.\n", ranks, link.describe());
}

}  // namespace

int sending_ranks(const std::string& link, int ranks, int hosts) {
  return link == Allreduce::kMemoryAndMessages && hosts > 1 ? hosts : ranks;
}

Link link_of(const AllreduceSweep& sweep, int ranks) {
  std::vector<Link::Timing> timings;
  timings.reserve(sweep.rows.size());
  for (const AllreduceRow& row : sweep.rows) timings.push_back({row.bytes, row.in_place.seconds});
  return {timings, sending_ranks(sweep.link, ranks, sweep.hosts)};
}

Outcome bench_allreduce(const AllreduceBenchOptions& options, Communicator& ranks) {
  const AllreduceSweep sweep = time_allreduce(options, ranks);
  const auto& [device, link, hosts, rows] = sweep;
  const int size = ranks.size();
  if (size == 1) note("with one rank nothing crosses a link; start this under mpirun");
  std::string text = heading(options, rows,
                             all_texts(ranks, fmt::format("#  Rank {:2} Group  0 Pid {:6} on {:>10} device {}\n",
                                                          ranks.rank(), getpid(), host_name(), device)));

  if (options.chosen_device() == BenchDevice::Cuda) note(fmt::format("the sums were made by {}", link));

  Json results = Json::array();
  int64_t wrong = 0;
  double bus_total = 0;
  for (const auto& [bytes, algorithm, out_of_place, in_place] : rows) {
    text += fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}  {}{}\n", bytes, bytes / 4, "float", "sum", -1,
                        timing_columns(bytes, out_of_place, size), timing_columns(bytes, in_place, size));
    // Training sums in place, so that is the figure to plan by.
    results.push_back(timing_json(bytes, in_place, size));
    results.back()["algorithm"] = algorithm;
    results.back()["out_of_place"] = timing_json(bytes, out_of_place, size);
    const int64_t wrong_here = out_of_place.wrong.value_or(0) + in_place.wrong.value_or(0);
    if (in_place.wrong) results.back()["wrong"] = wrong_here;
    wrong += wrong_here;
    bus_total += bandwidths(bytes, out_of_place, size).bus + bandwidths(bytes, in_place, size).bus;
  }
  text += fmt::format("# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g}\n#\n", wrong,
                      wrong == 0 ? "OK" : "FAILED", bus_total / 2 / static_cast<double>(rows.size()));

  Json report{{"ranks", size}, {"hosts", hosts}, {"results", results}, {"device", device}, {"link", link}};
  if (options.pairs) add_pairs(rows.back().bytes, ranks, text, report);
  add_summary(sweep, size, text, report);
  Outcome outcome{text, json_text(report)};
  if (wrong > 0)
    outcome.failure = Error(fmt::format("the sums had {}", count_text(wrong, "wrong value")),
                            "do not train on these hosts; show this to their administrator");
  return outcome;
}

}  // namespace convoy
