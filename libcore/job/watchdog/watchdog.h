#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "comm/communicator.h"
#include "comm/fault.h"

// Threads that end a job which would otherwise hang, with status 1. A job of one rank starts none of them.

namespace convoy {

/// Ends this process if starting MPI or shutting it down takes more than `timeout` seconds. A Watchdog cannot run at
/// those times. The constructor sets the alarm, which must outlive the world communicator.
class Alarm {
 public:
  explicit Alarm(double timeout) { set(timeout); }

  void set(double timeout);
  void call_off() { thread_ = {}; }

 private:
  std::jthread thread_;
};

/// Names a silent or stalled rank and aborts the job, within `timeout` seconds. It also warns of a rank that is
/// steadily slow. Every rank must have a Watchdog.
class Watchdog {
 public:
  /// Collective. Call it on the main thread, with `world` from join_world(). `alarm` is suspended while the Watchdog
  /// lives. `world` and `alarm` must outlive the Watchdog.
  Watchdog(Communicator& world, double timeout, Alarm& alarm);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  double timeout_;
  Alarm& alarm_;
  std::jthread thread_;
};

/// Calls `check` several times a second, on a thread of its own. When `check` returns a fault, prints the fault with
/// this rank's name and aborts the job, unless the main thread destroys the FaultWatch first.
class FaultWatch {
 public:
  /// Not collective. `world` must outlive the FaultWatch. `hosts` has each rank's host name.
  FaultWatch(Communicator& world, const std::vector<std::string>& hosts, std::function<std::optional<Fault>()> check);

 private:
  std::jthread thread_;
};

}  // namespace convoy
