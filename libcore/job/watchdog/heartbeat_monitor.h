#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "comm/activity.h"

namespace convoy {

/// Decides from heartbeats, on one rank, whether the job must be aborted. The caller supplies the time and the
/// messages.
///
/// Rank 0 watches every rank, including itself. Its deputies watch rank 0: they are rank 1 and the first rank on each
/// other host. The deputies' time limits are staggered, to avoid duplicate reports, and all end before the timeout.
class HeartbeatMonitor {
 public:
  /// `hosts` has each rank's host name. Times are in seconds.
  HeartbeatMonitor(std::vector<std::string> hosts, int rank, double timeout);

  /// The time between heartbeats.
  double interval() const { return interval_; }

  /// The ranks that receive this rank's heartbeats.
  std::vector<int> listeners() const { return rank_ == 0 ? deputies_ : std::vector{0}; }

  /// The other ranks that may decide to abort the job.
  std::vector<int> other_monitors() const;

  /// Advances the time, by at most two intervals. A longer gap means that this rank was suspended too.
  void pass(double seconds);

  void hear(int rank, const Heartbeat& beat);

  /// Returns the reason to abort the job, or nothing if the job may go on.
  std::optional<Error> verdict() const;

  /// On rank 0, each rank's StepTotals from its latest heartbeat.
  std::vector<StepTotals> efforts() const;

 private:
  struct Watched {
    Heartbeat last{.activity = {.stage = Stage::Preparing}};
    double heard_at = 0;
    double moved_at = 0;

    /// Counts only up to the last heartbeat, so that a silent rank is not taken for an idle one.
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
  double patience_;               // seconds for which a rank may be silent or idle
  double now_ = 0;
};

/// The error for a rank that, at the timeout, is still starting MPI, in its first exchanges or shutting down.
Error overdue(int rank, const std::string& host, Stage stage, double timeout);

}  // namespace convoy
