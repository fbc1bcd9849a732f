#pragma once

#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// Fits Open MPI's eager limit over TCP, 64 KiB. A longer message waits for the receiver's acknowledgement, which
/// queues behind the receiver's own data. Two ranks that send to each other would then take turns, at half the link's
/// rate.
constexpr int64_t kEagerPieceBytes = 60 << 10;

/// Polls until the transfer has finished.
void await_transfer(Communicator& channel, Transfer& transfer);

/// Sends and receives messages of any length concurrently, cut into pieces of kEagerPieceBytes. Both the sender and the
/// receiver must use a ChunkedTransfer.
class ChunkedTransfer {
 public:
  explicit ChunkedTransfer(Communicator& channel) : channel_(&channel) {}

  /// Leave the buffers alone until the transfer has finished. An empty message is not sent.
  void send(ByteView bytes, int to);
  void receive(std::span<std::byte> bytes, int from);

  /// Once the transfer has finished, this object can be used again.
  bool has_finished();
  void await();

 private:
  Communicator* channel_;
  std::vector<Transfer> pieces_;
  size_t finished_ = 0;
};

}  // namespace convoy
