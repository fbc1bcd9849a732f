#pragma once

#include <array>
#include <vector>

#include "base/function_ref.h"
#include "comm/allreduce/reduce_buffer.h"
#include "comm/communicator.h"

namespace convoy {

/// Sums arrays over some of the ranks by messages between pairs. They go in pieces, several at a time, so that the link
/// stays busy while a rank adds. Every member gets the same bits, and no timing changes them.
class P2PAllreduce {
 public:
  /// `members` are ranks of `channel`, this one among them, in the same order on each.
  P2PAllreduce(Communicator& channel, std::vector<int> members);

  int size() const { return static_cast<int>(members_.size()); }

  /// Collective over the members. Each sends the least that it can, in 2 (size - 1) hops, and only to its neighbour.
  void sum_in_ring(ReduceBuffer& array, int64_t piece_bytes);

  /// Likewise, in 2 log2(size) hops; a short array that is exact takes half as many. Members past a power of two hand
  /// their whole array to another.
  void sum_by_halving(ReduceBuffer& array);

 private:
  static constexpr int64_t kMostPiecesInFlight = 8;

  /// A piece sent and a piece received, either of which may be empty.
  struct Hop {
    Range out;
    int to = 0;
    Range in;
    int from = 0;
    bool adds = false;  ///< what comes is a term, and not a sum
  };

  struct Slot {
    Hop hop;
    Transfer sent;
    Transfer received;
    std::vector<double> out;  // as room of any type
    std::vector<double> in;
    std::byte* arrival = nullptr;
  };

  /// Hop `n` begins once hop `n - window` has ended.
  void run(ReduceBuffer& array, int64_t hops, int64_t window, FunctionRef<Hop(int64_t)> hop_at);
  void begin(ReduceBuffer& array, Slot& slot);
  void end(ReduceBuffer& array, Slot& slot);

  void trade(ReduceBuffer& array, int partner, Range out, Range in, bool adds);

  /// Sums `part` over the members that differ from this one in `bit` and higher bits below `end_bit`.
  void halve(ReduceBuffer& array, Range part, int bit, int end_bit);

  Communicator& channel_;
  std::vector<int> members_;
  int place_;  // of this rank
  std::array<Slot, kMostPiecesInFlight> slots_;
};

}  // namespace convoy
