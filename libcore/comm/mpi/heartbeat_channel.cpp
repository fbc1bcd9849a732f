#include "comm/mpi/heartbeat_channel.h"

#include <mpi.h>

#include <map>
#include <vector>
#include "base/error.h"

namespace convoy {
namespace {

// MPI reads the interconnect only inside a call, a little at a time, so one empty probe proves nothing.
constexpr int kProbesForNothing = 16;

struct OutgoingBeat {
  Heartbeat beat;
  MPI_Request request = MPI_REQUEST_NULL;
};

/// The state that must outlive the channel, until MPI ends.
struct HeartbeatTraffic {
  MPI_Comm handle = MPI_COMM_NULL;                        // MPI_Finalize frees it
  std::map<std::pair<int, bool>, OutgoingBeat> outgoing;  // by rank and is_abort
  std::vector<int64_t> sent;                              // by rank
  int64_t received = 0;
} traffic;

class MpiHeartbeatChannel final : public HeartbeatChannel {
 public:
  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the next post tests the request, and none may wait for it
  void post(const Heartbeat& beat, int to) override {
    OutgoingBeat& outgoing = traffic.outgoing[{to, beat.is_abort}];
    int has_left = 0;
    MPI_Test(&outgoing.request, &has_left, MPI_STATUS_IGNORE);
    if (has_left == 0) return;
    outgoing.beat = beat;
    MPI_Isend(&outgoing.beat, sizeof(Heartbeat), MPI_BYTE, to, 0, traffic.handle, &outgoing.request);
    ++traffic.sent[to];
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  std::optional<Arrival> poll() override {
    for (int probe = 0; probe < kProbesForNothing; ++probe) {
      int has_come = 0;
      MPI_Status status{};
      MPI_Iprobe(MPI_ANY_SOURCE, 0, traffic.handle, &has_come, &status);
      if (has_come == 0) continue;
      ++traffic.received;
      Heartbeat beat;
      if (MPI_Recv(&beat, sizeof(beat), MPI_BYTE, status.MPI_SOURCE, 0, traffic.handle, MPI_STATUS_IGNORE) ==
          MPI_SUCCESS)
        return Arrival{status.MPI_SOURCE, beat};
    }
    return std::nullopt;
  }
};

}  // namespace

std::unique_ptr<HeartbeatChannel> open_heartbeat_channel() {
  int level = 0;
  MPI_Query_thread(&level);
  MPI_Comm handle = MPI_COMM_NULL;
  if (MPI_Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD) != MPI_SUCCESS ||
      MPI_Comm_dup(MPI_COMM_WORLD, &handle) != MPI_SUCCESS) {
    throw Error("MPI failed to open a channel for heartbeats",
                "see whether another rank or the interconnect has failed");
  }
  if (level < MPI_THREAD_MULTIPLE) return nullptr;
  int ranks = 0;
  MPI_Comm_size(handle, &ranks);
  traffic.handle = handle;
  traffic.sent.resize(ranks);
  return std::make_unique<MpiHeartbeatChannel>();
}

void receive_last_heartbeats() {
  if (traffic.handle == MPI_COMM_NULL) return;
  int64_t due = 0;
  if (MPI_Reduce_scatter_block(traffic.sent.data(), &due, 1, MPI_INT64_T, MPI_SUM, traffic.handle) != MPI_SUCCESS)
    return;
  for (Heartbeat beat; traffic.received < due; ++traffic.received)
    MPI_Recv(&beat, sizeof(beat), MPI_BYTE, MPI_ANY_SOURCE, 0, traffic.handle, MPI_STATUS_IGNORE);
  for (auto& [destination, outgoing] : traffic.outgoing) MPI_Wait(&outgoing.request, MPI_STATUS_IGNORE);
}

}  // namespace convoy
