#include "forecast/link_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/file.h"
#include "base/io/json.h"
#include "base/text.h"
#include "bench/allreduce_bench.h"
#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {
namespace {

// The share of an Ethernet frame that is left after the Ethernet, IP and TCP headers.
constexpr double kPayloadShare = 0.95;
constexpr double kUsualLatency = 50e-6;
constexpr double kMostLinkRanks = 1e6;
constexpr const char* kRateHint = "write it as 100mbit, 1gbit or, with a latency, 10gbit:20us";
constexpr const char* kReportHint = "make it with: mpirun -np 2 convoy allreduce-bench -e 8M --json > FILE";

using Units = std::initializer_list<std::pair<std::string_view, double>>;

std::optional<double> amount_in(std::string_view text, Units units) {
  for (const auto& [unit, factor] : units) {
    if (!text.ends_with(unit)) continue;
    const std::optional<double> number = parse_number(trim(text.substr(0, text.size() - unit.size())));
    if (number) return *number * factor;
  }
  return std::nullopt;
}

/// Returns NaN if the key is missing or is not a number.
double number_at(const ParsedJson& object, const char* key) {
  return object.is_object() && object.contains(key) && object[key].is_number() ? object[key].get<double>() : NAN;
}

std::vector<Link::Timing> timings_of(const ParsedJson& results) {
  std::vector<Link::Timing> timings;
  for (const ParsedJson& row : results) {
    const double bytes = number_at(row, "bytes");
    const double microseconds = number_at(row, "time_us");
    if (!(bytes >= 0 && bytes <= static_cast<double>(kMaxElements) && microseconds > 0 && microseconds < 1e15))
      throw Error(fmt::format("result {} lacks a size in \"bytes\" or a time in \"time_us\"", timings.size() + 1));
    timings.push_back({static_cast<int64_t>(bytes), microseconds / 1e6});
  }
  return timings;
}

void warn_of_one_host(const std::string& name) {
  warn(fmt::format("{} was measured within one host, so it says nothing of an interconnect", name));
}

Link link_in_report(const ParsedJson& report, const std::string& name) {
  const double ranks = number_at(report, "ranks");
  if (!(ranks >= 1 && ranks <= kMostLinkRanks) || !report.contains("results") || !report["results"].is_array())
    throw Error("it lacks the \"ranks\" or the \"results\" of allreduce-bench");
  if (ranks < 2) throw Error("it was measured on one rank, where nothing crosses a link");
  const double hosts = number_at(report, "hosts");
  const std::string kind =
      report.contains("link") && report["link"].is_string() ? report["link"].get<std::string>() : "";
  Link link(timings_of(report["results"]),
            sending_ranks(kind, static_cast<int>(ranks), hosts >= 1 && hosts <= ranks ? static_cast<int>(hosts) : 1));
  if (!link.knows_bandwidth()) throw Error("it has no sum of 256K or more, which would show the bandwidth");
  if (!link.knows_latency()) warn(fmt::format("{} has no sum of 1K or less, so latency is left out", name));
  if (hosts == 1) warn_of_one_host(name);
  return link;
}

}  // namespace

std::optional<Link> parse_link_rate(const std::string& text) {
  std::string lower = text;
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::vector<std::string_view> parts = split(lower, ':');
  const std::string_view rate = parts[0].ends_with("/s") ? parts[0].substr(0, parts[0].size() - 2) : parts[0];
  const std::optional<double> bits =
      amount_in(rate, {{"kbit", 1e3}, {"mbit", 1e6}, {"gbit", 1e9}, {"mbps", 1e6}, {"gbps", 1e9}});
  if (!bits) return std::nullopt;
  const std::optional<double> latency =
      parts.size() == 1 ? kUsualLatency : amount_in(parts[1], {{"us", 1e-6}, {"ms", 1e-3}});
  if (!(*bits >= 1e3 && *bits <= 1e15) || parts.size() > 2 || !(latency >= 0 && latency <= 1e3))
    throw usage_error(
        fmt::format("--link {} is not a rate of 1kbit or more, with a latency in us or ms", in_quotes(text)),
        kRateHint);
  return Link(latency.value_or(0), kPayloadShare * *bits / 8);
}

Link parse_link_report(const std::string& text, const std::string& name) {
  try {
    return link_in_report(parse_json(text), name);
  } catch (const Error& error) {
    throw Error(fmt::format("{} does not describe a link: {}", name, error.what()), kReportHint);
  }
}

Link find_link(const std::optional<std::string>& option, Communicator& ranks) {
  if (!option && ranks.size() == 1)
    throw SharedError(usage_error("--forecast needs --link",
                                  "give a rate such as 1gbit, or a file from allreduce-bench --json; or run this under "
                                  "mpirun, to measure the link"));
  if (!option) {
    const AllreduceBenchOptions sizes{
        .max_bytes = 2 << 20, .step_factor = 4, .iterations = 5, .warmup_iterations = 1, .checks = 0};
    const AllreduceSweep sweep = time_allreduce(sizes, ranks);
    if (sweep.hosts == 1) warn_of_one_host("the link");
    return link_of(sweep, ranks.size());
  }
  std::string given = *option;
  broadcast_all(ranks, given);
  if (const std::optional<Link> link = together(ranks, [&] { return parse_link_rate(given); })) return *link;
  std::string report;
  on_root(ranks, [&] {
    if (std::error_code absent; !is_standard_stream(given) && !std::filesystem::exists(given, absent))
      throw usage_error(fmt::format("--link {} is neither a rate nor a file", in_quotes(given)), kRateHint);
    report = read_text_file(given);
  });
  broadcast_all(ranks, report);
  return together(ranks, [&] { return parse_link_report(report, input_name(given)); });
}

}  // namespace convoy
