#include "comm/mpi/heartbeat_channel.h"

#include <mpi.h>

#include <map>

namespace convoy {
namespace {

// MPI reads the network only inside a call, a little at a time, so one empty probe proves nothing.
constexpr int kProbesForNothing = 16;

struct OutgoingBeat {
  Heartbeat beat;
  MPI_Request request = MPI_REQUEST_NULL;
};

/// By rank and is_verdict. MPI may read them until it ends, which is after the channel does.
std::map<std::pair<int, bool>, OutgoingBeat> outgoing_beats;

class MpiHeartbeatChannel final : public HeartbeatChannel {
 public:
  explicit MpiHeartbeatChannel(MPI_Comm handle) : handle_(handle) {}

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the next post tests the request, and none may wait for it
  void post(const Heartbeat& beat, int to) override {
    OutgoingBeat& outgoing = outgoing_beats[{to, beat.is_verdict}];
    int has_left = 0;
    MPI_Test(&outgoing.request, &has_left, MPI_STATUS_IGNORE);
    if (has_left == 0) return;
    outgoing.beat = beat;
    MPI_Isend(&outgoing.beat, sizeof(Heartbeat), MPI_BYTE, to, 0, handle_, &outgoing.request);
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  std::optional<Arrival> poll() override {
    for (int probe = 0; probe < kProbesForNothing; ++probe) {
      int has_come = 0;
      MPI_Status status{};
      MPI_Iprobe(MPI_ANY_SOURCE, 0, handle_, &has_come, &status);
      if (has_come == 0) continue;
      Heartbeat beat;
      if (MPI_Recv(&beat, sizeof(beat), MPI_BYTE, status.MPI_SOURCE, 0, handle_, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        return Arrival{status.MPI_SOURCE, beat};
    }
    return std::nullopt;
  }

 private:
  MPI_Comm handle_;  // MPI_Finalize frees it
};

}  // namespace

std::unique_ptr<HeartbeatChannel> open_heartbeat_channel() {
  int level = 0;
  MPI_Query_thread(&level);
  MPI_Comm handle = MPI_COMM_NULL;
  if (MPI_Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD) != MPI_SUCCESS ||
      MPI_Comm_dup(MPI_COMM_WORLD, &handle) != MPI_SUCCESS) {
    throw Error("MPI failed to open a channel for heartbeats", "see whether another rank or the network has failed");
  }
  if (level < MPI_THREAD_MULTIPLE) return nullptr;
  return std::make_unique<MpiHeartbeatChannel>(handle);
}

}  // namespace convoy
