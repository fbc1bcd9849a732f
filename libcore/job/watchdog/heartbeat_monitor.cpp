#include "job/watchdog/heartbeat_monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace convoy {
namespace {

constexpr double kBeatsInTimeout = 50;
constexpr double kLongestInterval = 2;
constexpr double kBeatsBetweenDeputies = 3;
constexpr int64_t kLastDeputyTurn = 3;
// Rank 0 gives up this many heartbeats before the timeout. That leaves time for the deputies' turns, for a heartbeat to
// arrive and for the job to end.
constexpr double kBeatsInHand = kLastDeputyTurn * kBeatsBetweenDeputies + 4;
constexpr const char* kResumeHint = "--resume goes on from the last checkpoint";
constexpr const char* kInterfaceHint =
    "check the interconnect and firewalls, and name an interface that all hosts share, as in "
    "mpirun --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0";

std::string activity_text(const Activity& activity) {
  switch (activity.stage) {
    case Stage::StartingMpi: return "starting MPI";
    case Stage::FirstExchange: return "in its first exchange with the other ranks";
    case Stage::Preparing: return "preparing to train";
    case Stage::Training: return fmt::format("training at step {}", activity.step);
    case Stage::Validating: return fmt::format("validating after step {}", activity.step);
    case Stage::Saving: return fmt::format("saving after step {}", activity.step);
    case Stage::ShuttingDown: return "shutting down";
  }
  return {};
}

}  // namespace

HeartbeatMonitor::HeartbeatMonitor(std::vector<std::string> hosts, int rank, double timeout)
    : hosts_(std::move(hosts)),
      rank_(rank),
      interval_(std::min(kLongestInterval, timeout / kBeatsInTimeout)),
      patience_(timeout - kBeatsInHand * interval_) {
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

std::vector<int> HeartbeatMonitor::other_monitors() const {
  std::vector<int> judges = deputies_;
  judges.push_back(0);
  std::erase(judges, rank_);
  return judges;
}

void HeartbeatMonitor::pass(double seconds) { now_ += std::min(seconds, 2 * interval_); }

void HeartbeatMonitor::hear(int rank, const Heartbeat& beat) {
  if (rank >= std::ssize(watched_)) return;
  Watched& watched = watched_[rank];
  // MPI spins while it waits, so only the time used outside it is work.
  const bool has_worked = !beat.activity.is_waiting() && beat.cpu_nanoseconds != watched.last.cpu_nanoseconds;
  if (has_worked || beat.activity.crossings != watched.last.activity.crossings) watched.moved_at = now_;
  watched.heard_at = now_;
  watched.last = beat;
}

std::optional<Error> HeartbeatMonitor::verdict() const {
  std::vector<int> silent;
  std::vector<int> stalled;
  bool is_deadlock = true;
  for (int rank = 0; rank < std::ssize(watched_); ++rank) {
    const Watched& watched = watched_[rank];
    const bool is_idle = watched.idle_time() >= patience_;
    if (now_ - watched.heard_at >= patience_) silent.push_back(rank);
    if (is_idle && !watched.last.activity.is_waiting()) stalled.push_back(rank);
    is_deadlock = is_deadlock && is_idle;
  }
  if (!silent.empty()) return silence(silent);
  if (rank_ != 0) return std::nullopt;
  if (!stalled.empty()) {
    return Error(fmt::format("{} has made no progress for {}, {}", name(stalled), seconds_text(patience_),
                             activity_text(watched_[stalled[0]].last.activity)),
                 fmt::format("check that host's file systems, or raise --timeout; {}", kResumeHint));
  }
  if (!is_deadlock) return std::nullopt;
  return Error(fmt::format("all ranks have waited for each other for {}, {}", seconds_text(patience_),
                           activity_text(watched_[0].last.activity)),
               kInterfaceHint);
}

std::vector<StepTotals> HeartbeatMonitor::efforts() const {
  std::vector<StepTotals> efforts;
  efforts.reserve(watched_.size());
  for (const Watched& watched : watched_) efforts.push_back(watched.last.effort);
  return efforts;
}

std::string HeartbeatMonitor::name(const std::vector<int>& culprits) const {
  std::string first = fmt::format("rank {} on {}", culprits[0], hosts_[culprits[0]]);
  if (culprits.size() == 1) return first;
  return fmt::format("{}, like {},", first, count_text(std::ssize(culprits) - 1, "other rank"));
}

/// If all of several other hosts fall silent together, this rank's own host is more likely the one that is cut off.
bool HeartbeatMonitor::is_cut_off(const std::vector<int>& silent) const {
  if (rank_ != 0 || hosts_[silent[0]] == hosts_[0]) return false;
  std::set<std::string> lost;
  for (size_t rank = 0; rank < hosts_.size(); ++rank) {
    if (hosts_[rank] == hosts_[0]) continue;
    // Half the limit is enough, since the hosts' last heartbeats came at different times.
    if (now_ - watched_[rank].heard_at < patience_ / 2) return false;
    lost.insert(hosts_[rank]);
  }
  return lost.size() > 1;
}

Error HeartbeatMonitor::silence(const std::vector<int>& culprits) const {
  if (is_cut_off(culprits)) {
    return Error(fmt::format("{} has heard from no other host for {}, {}", name({0}), seconds_text(patience_),
                             activity_text(watched_[0].last.activity)),
                 fmt::format("check its link, and the switch; {}", kResumeHint));
  }
  return Error(fmt::format("{} has been silent for {}; it was last {}", name(culprits), seconds_text(patience_),
                           activity_text(watched_[culprits[0]].last.activity)),
               fmt::format("it is dead, frozen or cut off: check that host; {}", kResumeHint));
}

Error overdue(int rank, const std::string& host, Stage stage, double timeout) {
  return Error(fmt::format("rank {} on {} is still {} after {}", rank, host, activity_text({.stage = stage}),
                           seconds_text(timeout)),
               stage == Stage::ShuttingDown
                   ? fmt::format("a rank has frozen or been cut off at the very end; {}", kResumeHint)
                   : kInterfaceHint);
}

}  // namespace convoy
