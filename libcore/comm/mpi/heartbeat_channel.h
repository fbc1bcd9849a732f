#pragma once

#include <memory>
#include <optional>

#include "comm/activity.h"

namespace convoy {

/// Carries heartbeats between ranks, apart from the job's own messages. Use it from one thread. No call waits for
/// another rank or throws, so a failure shows only as missing heartbeats.
class HeartbeatChannel {
 public:
  struct Arrival {
    int rank = 0;
    Heartbeat beat;
  };

  virtual ~HeartbeatChannel() = default;

  /// Drops the heartbeat if the previous one to that rank has not left yet. A heartbeat that aborts the job has a slot
  /// of its own, so ordinary ones cannot make it be dropped.
  virtual void post(const Heartbeat& beat, int to) = 0;

  virtual std::optional<Arrival> poll() = 0;
};

/// Collective. Call it after start_mpi(). Returns null if some rank's MPI cannot serve two threads at once.
std::unique_ptr<HeartbeatChannel> open_heartbeat_channel();

/// Collective. Call it once the heartbeat channel is no longer used. MPI requires that every message is received before
/// it ends.
void receive_last_heartbeats();

}  // namespace convoy
