#pragma once

#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// Over TCP, Open MPI sends up to 64 KiB at once. A longer message first asks the receiver, whose answer queues behind
/// its own data, so that two ranks which send to each other take turns at half the link's rate.
constexpr int64_t kEagerPieceBytes = 60 << 10;

/// Polls until the transfer has finished.
void await_transfer(Communicator& channel, Transfer& transfer);

/// Messages of any length that travel at the same time, in eager pieces. Both ends must use one.
class ChunkedTransfer {
 public:
  explicit ChunkedTransfer(Communicator& channel) : channel_(&channel) {}

  /// The buffers are the shipment's until it has finished. An empty message is not sent.
  void send(ByteView bytes, int to);
  void receive(std::span<std::byte> bytes, int from);

  /// Once it has, it can be used again.
  bool has_finished();
  void await();

 private:
  Communicator* channel_;
  std::vector<Transfer> pieces_;
  size_t finished_ = 0;
};

}  // namespace convoy
