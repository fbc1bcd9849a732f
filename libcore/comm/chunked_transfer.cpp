#include "comm/chunked_transfer.h"

#include <algorithm>

#include "comm/activity.h"
#include "comm/progress_thread.h"

namespace convoy {
namespace {

template <typename Byte, typename Start>
void start_pieces(std::span<Byte> bytes, std::vector<Transfer>& pieces, const Start& start) {
  for (size_t first = 0; first < bytes.size(); first += kEagerPieceBytes)
    pieces.push_back(start(bytes.subspan(first, std::min<size_t>(kEagerPieceBytes, bytes.size() - first))));
}

}  // namespace

void await_transfer(Communicator& channel, Transfer& transfer) {
  for (Backoff backoff; !channel.has_finished(transfer);) backoff.pause();
  note_exchange_moved();
}

void ChunkedTransfer::send(ByteView bytes, int to) {
  start_pieces(bytes, pieces_, [&](ByteView piece) { return channel_->start_send(piece, to); });
}

void ChunkedTransfer::receive(std::span<std::byte> bytes, int from) {
  start_pieces(bytes, pieces_, [&](std::span<std::byte> piece) { return channel_->start_receive(piece, from); });
}

bool ChunkedTransfer::has_finished() {
  for (; finished_ < pieces_.size(); ++finished_) {
    if (!channel_->has_finished(pieces_[finished_])) return false;
    note_exchange_moved();
  }
  pieces_.clear();
  finished_ = 0;
  return true;
}

void ChunkedTransfer::await() {
  const ExchangeScope exchanging;
  for (Transfer& piece : pieces_) await_transfer(*channel_, piece);
  has_finished();
}

}  // namespace convoy
