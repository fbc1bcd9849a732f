#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "comm/communicator.h"
#include "comm/fault.h"

// Threads that end a job which would otherwise hang, with status 1. On one rank there are none.

namespace convoy {

/// Ends this process if it takes more than `timeout` seconds to start MPI or to shut it down, when a Watchdog cannot
/// run. It is set from the start, and must outlive the world.
class Alarm {
 public:
  explicit Alarm(double timeout) { set(timeout); }

  void set(double timeout);
  void call_off() { thread_ = {}; }

 private:
  std::jthread thread_;
};

/// While one lives on every rank, a rank that is silent or stalled is named, and the job aborted, within `timeout`
/// seconds. A rank that is steadily slow draws a warning.
class Watchdog {
 public:
  /// Collective, on the main thread. `world` is join_world()'s. It stands in for `alarm`, and both must outlive it.
  Watchdog(Communicator& world, double timeout, Alarm& alarm);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  double timeout_;
  Alarm& alarm_;
  std::jthread thread_;
};

/// Asks `check` several times a second. Once that gives a fault, it is printed with this rank's name and the job is
/// aborted, unless the main thread comes to destroy the watch first.
class FaultWatch {
 public:
  /// Not collective. `world` must outlive it, and `hosts` has each rank's.
  FaultWatch(Communicator& world, const std::vector<std::string>& hosts, std::function<std::optional<Fault>()> check);

 private:
  std::jthread thread_;
};

}  // namespace convoy
