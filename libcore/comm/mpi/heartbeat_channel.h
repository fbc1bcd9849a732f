#pragma once

#include <memory>
#include <optional>

#include "comm/activity.h"

namespace convoy {

/// Carries heartbeats between ranks, on one thread, beside the job's own messages. No call waits for another rank or
/// throws: a failure shows as silence.
class HeartbeatChannel {
 public:
  struct Arrival {
    int rank = 0;
    Heartbeat beat;
  };

  virtual ~HeartbeatChannel() = default;

  /// Drops the heartbeat if the last one to that rank has not left yet. A verdict does not queue behind those.
  virtual void post(const Heartbeat& beat, int to) = 0;

  virtual std::optional<Arrival> poll() = 0;
};

/// Collective, after start_mpi(). Null if some rank's MPI cannot serve two threads at once.
std::unique_ptr<HeartbeatChannel> open_heartbeat_channel();

/// Collective, once the channel is no longer used. MPI requires that every message is received before it ends.
void receive_last_heartbeats();

}  // namespace convoy
