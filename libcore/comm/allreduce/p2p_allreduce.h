#pragma once

#include <array>
#include <vector>

#include "base/function_ref.h"
#include "comm/allreduce/reduce_buffer.h"
#include "comm/communicator.h"

namespace convoy {

/// Sums arrays over some of the ranks by point-to-point messages. An array is sent in pieces, several at a time, so
/// that the link stays busy while a rank adds. Every member gets the same bits, whatever the timing.
class P2PAllreduce {
 public:
  /// `members` are ranks of `channel`, including this rank. Every member must list them in the same order.
  P2PAllreduce(Communicator& channel, std::vector<int> members);

  int size() const { return static_cast<int>(members_.size()); }

  /// Ring allreduce, collective over the members. Each member sends the fewest bytes possible, in 2 (size - 1) hops,
  /// and only to its neighbour.
  void sum_in_ring(ReduceBuffer& array, int64_t piece_bytes);

  /// Recursive halving and doubling, collective over the members. It takes 2 log2(size) hops, or half as many for a
  /// short array that is not rounded. Members beyond the largest power of two hand their whole array to another member.
  void sum_by_halving(ReduceBuffer& array);

 private:
  static constexpr int64_t kMostPiecesInFlight = 8;

  /// A piece sent and a piece received, either of which may be empty.
  struct Hop {
    Range out;
    int to = 0;
    Range in;
    int from = 0;
    bool adds = false;  ///< add the received piece to the array, rather than store it
  };

  struct Slot {
    Hop hop;
    Transfer sent;
    Transfer received;
    std::vector<double> out;  // a buffer, aligned for any value type
    std::vector<double> in;
    std::byte* arrival = nullptr;
  };

  /// Hop `n` begins once hop `n - window` has ended.
  void run(ReduceBuffer& array, int64_t hops, int64_t window, FunctionRef<Hop(int64_t)> hop_at);
  void begin(ReduceBuffer& array, Slot& slot);
  void end(ReduceBuffer& array, Slot& slot);

  void trade(ReduceBuffer& array, int partner, Range out, Range in, bool adds);

  /// Sums `part` over the members whose index differs from this rank's only in the bits from `bit` to below `end_bit`.
  void halve(ReduceBuffer& array, Range part, int bit, int end_bit);

  Communicator& channel_;
  std::vector<int> members_;
  int place_;  // this rank's index in members_
  std::array<Slot, kMostPiecesInFlight> slots_;
};

}  // namespace convoy
