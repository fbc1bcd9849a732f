#pragma once

#include <memory>
#include <span>

#include "base/bytes.h"

namespace convoy {

/// Moves bytes between the ranks of one job, and knows nothing of what they mean. Not thread-safe.
///
/// All ranks call a collective in the same order, with the same length, which may be zero. Every call blocks until its
/// buffers may be used again. Once a call has thrown, the job can only be aborted.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_root() const { return rank() == 0; }

  /// Collective. Sets `sums` to the element-wise sum of all the ranks' `values`, with the same bits on every rank.
  /// The two may be the same array.
  virtual void allreduce_sum(std::span<const float> values, std::span<float> sums) = 0;

  /// The same for doubles, in place.
  virtual void allreduce_sum(std::span<double> values) = 0;

  /// Collective. Whether the sums go through the memory of one host, and not through MPI.
  virtual bool sums_in_shared_memory() { return false; }

  /// All ranks call it, or none.
  virtual void avoid_shared_memory() {}

  /// Collective. Copies rank 0's bytes to the others.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// Collective. Returns once every rank has called it.
  virtual void barrier() = 0;

  /// Messages between two ranks arrive in order. The receiver knows their length.
  virtual void send(ByteView bytes, int to) = 0;
  virtual void receive(std::span<std::byte> bytes, int from) = 0;

  /// Both at once, so that ranks in a ring do not wait on each other for ever. An empty message is not sent.
  virtual void send_and_receive(ByteView sent, int to, std::span<std::byte> received, int from) = 0;

  /// Collective. A communicator over the same ranks whose messages never meet this one's. It may not outlive this one.
  virtual std::unique_ptr<Communicator> duplicate() = 0;

  /// Ends every rank's process at once.
  [[noreturn]] virtual void abort(int status) = 0;
};

}  // namespace convoy
