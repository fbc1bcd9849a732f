#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "comm/chunked_transfer.h"
#include "comm/progress_thread.h"
#include "device/device.h"
#include "optim/parameter_groups.h"
#include "train/strategies/async/server_messages.h"

namespace convoy {

/// One rank's part of the parameter server. It holds the true values of a slice of the weights, applies gradients in
/// the order of arrival, and replies with the slice. Its own thread serves while the rank computes.
class ParameterServer {
 public:
  /// The channels and the device, which must be a CPU, must outlive the server. `state` has the optimiser's whole
  /// arrays, of which the server uses its slice.
  ParameterServer(Communicator& requests, Communicator& replies, const Device& device, int64_t values,
                  const ParameterGroups& groups, UpdateArrays state);

  Range shard() const { return shard_; }

  /// Begins to serve. `weights` are all the trained weights, and include the steps before `first_step`.
  void open(int64_t first_step, std::span<const float> weights);

  /// Ends the server's thread, which also writes to the buffers of this rank's ParameterClient.
  void close() { progress_thread_.dismiss(); }

  /// Serves on the calling thread, for a rank that is waiting anyway. Throws if the server's thread has failed.
  void serve();

  /// Returns the outcome of `step` if this server has applied the step. Each outcome is returned only once.
  std::optional<StepOutcome> take_outcome(int64_t step);

  /// The bytes sent to other ranks so far.
  int64_t bytes_sent() const;

 private:
  struct Client {
    enum class Phase : uint8_t { Silent, Sending, Waiting, Receiving };

    Phase phase = Phase::Silent;
    ServerRequest request;
    ServerReply reply;
    int64_t missed = 0;  // updates that the client's last gradient missed
    ChunkedTransfer from;
    ChunkedTransfer to;
    DeviceBuffer slice;  // the client's gradient, and then the weights of the reply
  };

  /// Returns whether there was anything to do.
  bool poll();
  void hear(int rank);
  bool advance(int rank);
  void apply(Client& client);
  void extrapolate(int64_t missed, std::span<float> weights) const;
  int64_t updates() const { return whole_steps_ + std::ssize(early_steps_); }
  std::span<float> slice_of(const DeviceBuffer& buffer) const {
    return {buffer.floats(), buffer.floats() + shard_.size()};
  }

  Communicator& requests_;
  const Device& device_;
  Range shard_;
  std::vector<ParameterGroup> groups_;  // within the shard
  UpdateArrays state_;
  DeviceBuffer weights_;
  DeviceBuffer earlier_weights_;  // before the last update

  mutable std::mutex mutex_;
  std::vector<Client> clients_;
  std::map<int64_t, StepOutcome> outcomes_;
  std::set<int64_t> early_steps_;  // steps that were applied ahead of an earlier step
  double momentum_ = 0;            // of the last update
  int64_t whole_steps_ = 0;
  int64_t next_ticket_ = 0;
  int64_t bytes_sent_ = 0;
  ProgressThread progress_thread_;
};

}  // namespace convoy
