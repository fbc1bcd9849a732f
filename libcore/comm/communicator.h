#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace convoy {

/// A message on its way. Its buffer belongs to the communicator until has_finished() says otherwise.
struct Transfer {
  std::optional<uint64_t> handle;
};

/// Moves bytes between the ranks of one job, and knows nothing of what they mean. Not thread-safe, but see
/// serves_threads().
///
/// All ranks call a collective in the same order, with the same length, which may be zero. A call blocks until its
/// buffers may be used again, unless it returns a Transfer. Once a call has thrown, the job can only be aborted.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_root() const { return rank() == 0; }

  /// Collective. For each rank, the lowest rank of its host.
  virtual std::vector<int> find_hosts() = 0;

  /// Whether several threads may use its duplicates at once, and send and receive on one of them.
  virtual bool serves_threads() const = 0;

  /// Collective. Sets `sums` to the element-wise sum of all the ranks' `values`, with the same bits on every rank.
  /// The two may be the same array. It is the library's own sum; Allreduce is the fast one.
  virtual void allreduce_sum(std::span<const float> values, std::span<float> sums) = 0;

  /// The same for doubles, in place.
  virtual void allreduce_sum(std::span<double> values) = 0;

  /// Collective. Copies rank 0's bytes to the others.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// Collective. Returns once every rank has called it.
  virtual void barrier() = 0;

  /// Messages between two ranks arrive in order. The receiver knows their length.
  virtual void send(ByteView bytes, int to) = 0;
  virtual void receive(std::span<std::byte> bytes, int from) = 0;

  /// The same without waiting, for less than 2 GiB. Messages move only while some thread is in a call.
  virtual Transfer start_send(ByteView bytes, int to) = 0;
  virtual Transfer start_receive(std::span<std::byte> bytes, int from) = 0;

  /// Empties the transfer once it has. An empty one has finished.
  virtual bool has_finished(Transfer& transfer) = 0;

  /// A rank whose message has come, and has no receive started for it.
  virtual std::optional<int> waiting_sender() = 0;

  /// For a rank that waits by other means: a send may return with its message still queued.
  virtual void move_messages_along() {}

  /// Collective. A communicator over the same ranks whose messages never meet this one's. It may not outlive this one.
  virtual std::unique_ptr<Communicator> duplicate() = 0;

  /// Ends every rank's process at once.
  [[noreturn]] virtual void abort(int status) = 0;
};

}  // namespace convoy
