#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "comm/activity.h"

namespace convoy {

/// The watchdog's decisions on one rank, with no clock, thread or network of their own.
///
/// Rank 0 watches every rank, itself too. Its deputies watch it: rank 1, and the first rank on each other host. Each
/// deputy waits longer than the one before, so that only one speaks, and the last has spoken before the timeout.
class HeartbeatMonitor {
 public:
  /// `hosts` has each rank's. Times are in seconds.
  HeartbeatMonitor(std::vector<std::string> hosts, int rank, double timeout);

  /// The time between heartbeats.
  double interval() const { return interval_; }

  /// The ranks that get this one's heartbeats.
  std::vector<int> listeners() const { return rank_ == 0 ? deputies_ : std::vector{0}; }

  /// The ranks that may give a verdict, but for this one.
  std::vector<int> other_judges() const;

  /// Far more than an interval means that this rank was suspended too, and does not count.
  void pass(double seconds);

  void hear(int rank, const Heartbeat& beat);

  /// Why the job must end, if it must.
  std::optional<Error> verdict() const;

  /// On rank 0, the last that was heard of each rank's.
  std::vector<Effort> efforts() const;

 private:
  struct Watched {
    Heartbeat last{.activity = {.stage = Stage::Preparing}};
    double heard_at = 0;
    double moved_at = 0;

    /// Only heartbeats show that, so a silent rank is not taken for an idle one.
    double idle_time() const { return heard_at - moved_at; }
  };

  std::string name(const std::vector<int>& culprits) const;
  bool is_cut_off(const std::vector<int>& silent) const;
  Error silence(const std::vector<int>& culprits) const;

  std::vector<std::string> hosts_;
  int rank_;
  double interval_;
  std::vector<int> deputies_;
  std::vector<Watched> watched_;  // by rank
  double patience_;               // with a rank that is silent or idle
  double now_ = 0;
};

/// For a rank that is still starting MPI, in its first exchanges or shutting down at the timeout.
Error overdue(int rank, const std::string& host, Stage stage, double timeout);

}  // namespace convoy
