#pragma once

#include <thread>

#include "comm/communicator.h"

// Threads that end a job which would otherwise hang, with status 1. On one rank there are none.

namespace convoy {

/// Ends this process unless it is called off within `timeout` seconds. For the time before a Watchdog can run.
class StartupAlarm {
 public:
  explicit StartupAlarm(double timeout);
  void call_off() { thread_ = {}; }

 private:
  std::jthread thread_;
};

/// While one lives on every rank, a rank that is silent or stalled for `timeout` seconds is named, and the job aborted.
class Watchdog {
 public:
  /// Collective, on the main thread. `world` is join_world()'s, and must outlive it.
  Watchdog(Communicator& world, double timeout);

 private:
  std::jthread thread_;
};

}  // namespace convoy
