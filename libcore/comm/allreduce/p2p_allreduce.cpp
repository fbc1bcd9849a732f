#include "comm/allreduce/p2p_allreduce.h"

#include <algorithm>
#include <bit>

#include "comm/activity.h"
#include "comm/chunked_transfer.h"

namespace convoy {
namespace {

constexpr int64_t kPieceGrain = 16;

// Up to this size, sending twice the bytes costs less than a second hop.
constexpr int64_t kMostBytesTradedWhole = 8192;

std::byte* room_for(int64_t bytes, std::vector<double>& room) {
  room.resize(std::max<size_t>(room.size(), ceil_div(bytes, sizeof(double))));
  return reinterpret_cast<std::byte*>(room.data());
}

}  // namespace

P2PAllreduce::P2PAllreduce(Communicator& channel, std::vector<int> members)
    : channel_(channel),
      members_(std::move(members)),
      place_(static_cast<int>(std::ranges::find(members_, channel.rank()) - members_.begin())) {}

// The array is cut into blocks, a block into a segment for each member, and a segment into a window of pieces. A piece
// received in one lap is forwarded in the next, a window later.
void P2PAllreduce::sum_in_ring(ReduceBuffer& array, int64_t piece_bytes) {
  const int64_t count = size();
  const int64_t pieces = ceil_div(array.size() * array.wire_bytes(), count * piece_bytes);
  if (count == 1 || pieces == 0) return;
  const int64_t blocks = ceil_div(pieces, kMostPiecesInFlight);
  const int64_t window = ceil_div(pieces, blocks);
  const int64_t laps = 2 * (count - 1);
  run(array, blocks * laps * window, window, [&](int64_t number) {
    const Range block = Range{0, array.size()}.part(number / window / laps, blocks, kPieceGrain);
    const int64_t lap = number / window % laps;
    const auto piece_behind = [&](int64_t places) {
      return block.part((place_ + 2 * count - places) % count, count, kPieceGrain)
          .part(number % window, window, kPieceGrain);
    };
    return Hop{piece_behind(lap), (place_ + 1) % size(), piece_behind(lap + 1), (place_ + size() - 1) % size(),
               lap < count - 1};
  });
}

void P2PAllreduce::sum_by_halving(ReduceBuffer& array) {
  const Range all{0, array.size()};
  const auto core = static_cast<int>(std::bit_floor(members_.size()));
  if (place_ >= core) {
    trade(array, place_ - core, all, {}, false);
    trade(array, place_ - core, {}, all, false);
    return;
  }
  const bool has_guest = place_ + core < size();
  if (has_guest) trade(array, place_ + core, {}, all, true);
  halve(array, all, 1, core);
  if (has_guest) trade(array, place_ + core, all, {}, false);
}

void P2PAllreduce::halve(ReduceBuffer& array, Range part, int bit, int end_bit) {
  if (bit == end_bit) return;
  const int partner = place_ ^ bit;
  // At the last level, trading the whole part sends no more bytes than halving it. A rounded array is always halved,
  // because two ranks with the same partial sum would both keep its rounding error.
  if (array.is_exact() && (2 * bit == end_bit || part.size() * array.wire_bytes() <= kMostBytesTradedWhole)) {
    trade(array, partner, part, part, true);
    return halve(array, part, 2 * bit, end_bit);
  }
  const Range kept = part.part(place_ < partner ? 0 : 1, 2, kPieceGrain);
  const Range given = part.part(place_ < partner ? 1 : 0, 2, kPieceGrain);
  trade(array, partner, given, kept, true);
  halve(array, kept, 2 * bit, end_bit);
  trade(array, partner, kept, given, false);
}

void P2PAllreduce::trade(ReduceBuffer& array, int partner, Range out, Range in, bool adds) {
  const int64_t pieces = ceil_div(std::max(out.size(), in.size()) * array.wire_bytes(), kEagerPieceBytes);
  run(array, pieces, std::min(pieces, kMostPiecesInFlight), [&](int64_t number) {
    return Hop{out.part(number, pieces, kPieceGrain), partner, in.part(number, pieces, kPieceGrain), partner, adds};
  });
}

void P2PAllreduce::run(ReduceBuffer& array, int64_t hops, int64_t window, FunctionRef<Hop(int64_t)> hop_at) {
  const ExchangeScope exchanging;
  for (int64_t number = 0; number < hops + window; ++number) {
    Slot& slot = slots_[number % window];
    if (number >= window) end(array, slot);
    if (number >= hops) continue;
    slot.hop = hop_at(number);
    begin(array, slot);
  }
}

void P2PAllreduce::begin(ReduceBuffer& array, Slot& slot) {
  const Hop& hop = slot.hop;
  if (const int64_t bytes = hop.in.size() * array.wire_bytes(); bytes > 0) {
    slot.arrival = hop.adds ? room_for(bytes, slot.in) : array.landing(hop.in, room_for(bytes, slot.in));
    slot.received = channel_.start_receive(std::span(slot.arrival, bytes), members_[hop.from]);
  }
  if (const int64_t bytes = hop.out.size() * array.wire_bytes(); bytes > 0)
    slot.sent =
        channel_.start_send(std::span(array.outgoing(hop.out, room_for(bytes, slot.out)), bytes), members_[hop.to]);
}

void P2PAllreduce::end(ReduceBuffer& array, Slot& slot) {
  await_transfer(channel_, slot.received);
  await_transfer(channel_, slot.sent);
  if (slot.hop.in.empty()) return;
  if (slot.hop.adds) return array.add(slot.hop.in, slot.arrival);
  array.take(slot.hop.in, slot.arrival);
}

}  // namespace convoy
