#include "comm/vigil.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace convoy {
namespace {

constexpr double kBeatsInTimeout = 20;
constexpr double kLongestInterval = 5;
constexpr double kBeatsBetweenDeputies = 3;
constexpr int64_t kLastDeputyTurn = 8;
constexpr const char* kInterfaceHint =
    "check the network and firewalls, and name an interface that all hosts share, as in "
    "mpirun --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0";

std::string activity_text(const Activity& activity) {
  switch (activity.stage) {
    case Stage::StartingMpi: return "starting MPI";
    case Stage::FirstExchange: return "in its first exchange with the other ranks";
    case Stage::Preparing: return "preparing to train";
    case Stage::Training: return fmt::format("training at step {}", activity.step);
    case Stage::Validating: return fmt::format("validating after step {}", activity.step);
    case Stage::Saving: return fmt::format("saving after step {}", activity.step);
  }
  return {};
}

}  // namespace

Vigil::Vigil(std::vector<std::string> hosts, int rank, double timeout)
    : hosts_(std::move(hosts)),
      rank_(rank),
      timeout_(timeout),
      interval_(std::min(kLongestInterval, timeout / kBeatsInTimeout)),
      patience_(timeout) {
  std::set<std::string> seen{hosts_[0]};
  for (int other = 1; other < std::ssize(hosts_); ++other) {
    if (seen.insert(hosts_[other]).second || other == 1) deputies_.push_back(other);
  }
  if (rank == 0) watched_.resize(hosts_.size());
  if (const auto deputy = std::ranges::find(deputies_, rank); deputy != deputies_.end()) {
    const int64_t turn = std::min<int64_t>(kLastDeputyTurn, deputy - deputies_.begin() + 1);
    patience_ += static_cast<double>(turn) * kBeatsBetweenDeputies * interval_;
    watched_.resize(1);
  }
}

std::vector<int> Vigil::other_judges() const {
  std::vector<int> judges = deputies_;
  judges.push_back(0);
  std::erase(judges, rank_);
  return judges;
}

void Vigil::pass(double seconds) { now_ += std::min(seconds, 2 * interval_); }

void Vigil::hear(int rank, const Heartbeat& beat) {
  if (rank >= std::ssize(watched_)) return;
  Watched& watched = watched_[rank];
  // MPI spins while it waits, so only the time used outside it is work.
  const bool has_worked = !beat.activity.is_waiting() && beat.cpu_nanoseconds != watched.last.cpu_nanoseconds;
  if (has_worked || beat.activity.crossings != watched.last.activity.crossings) watched.moved_at = now_;
  watched.heard_at = now_;
  watched.last = beat;
}

std::optional<Error> Vigil::verdict() const {
  std::vector<int> silent;
  std::vector<int> stalled;
  bool is_deadlock = true;
  for (int rank = 0; rank < std::ssize(watched_); ++rank) {
    const Watched& watched = watched_[rank];
    const bool is_idle = watched.idle_time() >= timeout_;
    if (now_ - watched.heard_at >= patience_) silent.push_back(rank);
    if (is_idle && !watched.last.activity.is_waiting()) stalled.push_back(rank);
    is_deadlock = is_deadlock && is_idle;
  }
  if (!silent.empty()) return silence(silent);
  if (rank_ != 0) return std::nullopt;
  if (!stalled.empty()) {
    return Error(fmt::format("{} has made no progress for {}, {}", name(stalled), seconds_text(timeout_),
                             activity_text(watched_[stalled[0]].last.activity)),
                 "check that host's file systems, or raise --timeout; --resume goes on from the last checkpoint");
  }
  if (!is_deadlock) return std::nullopt;
  return Error(fmt::format("all ranks have waited for each other for {}, {}", seconds_text(timeout_),
                           activity_text(watched_[0].last.activity)),
               kInterfaceHint);
}

std::string Vigil::name(const std::vector<int>& culprits) const {
  std::string first = fmt::format("rank {} on {}", culprits[0], hosts_[culprits[0]]);
  if (culprits.size() == 1) return first;
  return fmt::format("{}, like {},", first, count_text(std::ssize(culprits) - 1, "other rank"));
}

Error Vigil::silence(const std::vector<int>& culprits) const {
  return Error(fmt::format("{} has been silent for {}; it was last {}", name(culprits), seconds_text(timeout_),
                           activity_text(watched_[culprits[0]].last.activity)),
               "it is dead, frozen or cut off: check that host; --resume goes on from the last checkpoint");
}

Error stuck_at_start(int rank, const std::string& host, Stage stage, double timeout) {
  return Error(fmt::format("rank {} on {} is still {} after {}", rank, host, activity_text({.stage = stage}),
                           seconds_text(timeout)),
               kInterfaceHint);
}

}  // namespace convoy
