#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace convoy {

/// A non-blocking send or receive. Its buffer belongs to the communicator until has_finished() returns true.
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

  /// Collective. Returns, for each rank, the lowest rank on the same host.
  virtual std::vector<int> find_hosts() = 0;

  /// Whether different threads may use duplicates of this communicator at once, and send and receive at once on one.
  virtual bool serves_threads() const = 0;

  /// Collective. Sets `sums` to the element-wise sum of all the ranks' `values`, with the same bits on every rank.
  /// `values` and `sums` may be the same array. This is the MPI library's own sum; the class Allreduce is the fast one.
  virtual void allreduce_sum(std::span<const float> values, std::span<float> sums) = 0;

  /// Collective. Sums doubles over the ranks, in place.
  virtual void allreduce_sum(std::span<double> values) = 0;

  /// Collective. Adds the other ranks' `counts` to rank 0's. The other ranks' own are left as they were.
  virtual void reduce_sum(std::span<int64_t> counts) = 0;

  /// Collective. Fills `all` with every rank's `own`, in the order of the ranks. The two must not overlap.
  virtual void all_gather(ByteView own, std::span<std::byte> all) = 0;

  /// Collective. As all_gather(), where rank r gives `sizes[r]` bytes. `all` must be shorter than 2 GiB.
  virtual void all_gather_varying(ByteView own, std::span<const size_t> sizes, std::span<std::byte> all) = 0;

  /// Collective. Copies rank 0's bytes to the others.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// Collective. Returns once every rank has called it.
  virtual void barrier() = 0;

  /// Messages between two ranks arrive in order. The receiver must know each message's length.
  virtual void send(ByteView bytes, int to) = 0;
  virtual void receive(std::span<std::byte> bytes, int from) = 0;

  /// Non-blocking send and receive, of less than 2 GiB. Messages progress only while some thread is inside a call.
  virtual Transfer start_send(ByteView bytes, int to) = 0;
  virtual Transfer start_receive(std::span<std::byte> bytes, int from) = 0;

  /// Tests a transfer, and empties it if it has finished. An empty transfer counts as finished.
  virtual bool has_finished(Transfer& transfer) = 0;

  /// Returns a rank whose message has arrived with no receive started for it, if there is one.
  virtual std::optional<int> waiting_sender() = 0;

  /// Lets queued sends progress. Call it while waiting outside the communicator, because a send may return with its
  /// message still queued.
  virtual void make_progress() {}

  /// Collective. Returns a communicator over the same ranks whose messages never mix with this one's. The duplicate
  /// must not outlive this communicator.
  virtual std::unique_ptr<Communicator> duplicate() = 0;

  /// Ends every rank's process at once.
  [[noreturn]] virtual void abort(int status) = 0;
};

}  // namespace convoy
