#include "train/checkpoint/divided_state.h"

#include <algorithm>
#include <utility>

#include "comm/together.h"

namespace convoy {

DividedState::DividedState(Communicator& ranks, const Device& device, const std::vector<std::vector<Range>>& slices,
                           std::vector<float*> arrays)
    : ranks_(ranks), device_(device), arrays_(std::move(arrays)) {
  for (int rank = 0; rank < ranks.size(); ++rank) {
    int64_t first = 0;
    for (const Range place : slices[rank]) slices_.push_back({place, rank, std::exchange(first, first + place.size())});
  }
  std::ranges::sort(slices_, {}, [](const Slice& slice) { return slice.place.begin; });
}

void DividedState::on_root(FunctionRef<void()> work) {
  std::exception_ptr failure;
  if (!ranks_.is_root()) serve();
  try {
    if (ranks_.is_root()) work();
  } catch (...) {
    failure = std::current_exception();
  }
  for (int rank = 1; rank < ranks_.size() && ranks_.is_root(); ++rank) ranks_.send(bytes_of_value(Request()), rank);
  share_failure(ranks_, failure);
}

void DividedState::serve() {
  for (Request request;;) {
    ranks_.receive(writable_bytes_of_value(request), 0);
    if (request.own.empty()) return;
    float* values = arrays_[request.array] + request.own.begin;
    piece_.resize(request.own.size());
    if (request.is_write != 0) {
      ranks_.receive(std::as_writable_bytes(std::span(piece_)), 0);
      device_.upload(piece_, values);
    } else {
      ranks_.send(std::as_bytes(device_.readable({values, piece_.size()}, piece_)), 0);
    }
  }
}

/// Calls `visit(rank, offset in the range, request)`, with `piece_` sized for the request.
void DividedState::for_pieces(size_t array, Range range, FunctionRef<void(int, int64_t, Request)> visit) {
  auto slice = std::ranges::upper_bound(slices_, range.begin, {}, [](const Slice& one) { return one.place.end; });
  for (; slice != slices_.end() && slice->place.begin < range.end; ++slice) {
    const Range part = range.within(slice->place);
    const int64_t first = slice->first + part.begin - slice->place.begin;
    piece_.resize(part.size());
    visit(slice->rank, part.begin - range.begin, {{first, first + part.size()}, static_cast<uint32_t>(array)});
  }
}

void DividedState::read(size_t array, Range range, FunctionRef<void(std::span<const float>)> take) {
  for_pieces(array, range, [&](int rank, int64_t /*offset*/, Request request) {
    if (rank == 0) return take(device_.readable({arrays_[array] + request.own.begin, piece_.size()}, piece_));
    ranks_.send(bytes_of_value(request), rank);
    ranks_.receive(std::as_writable_bytes(std::span(piece_)), rank);
    take(piece_);
  });
}

void DividedState::write(size_t array, Range range, FunctionRef<void(int64_t, std::span<float>)> fill) {
  for_pieces(array, range, [&](int rank, int64_t offset, Request request) {
    fill(offset, piece_);
    if (rank == 0) return device_.upload(piece_, arrays_[array] + request.own.begin);
    request.is_write = 1;
    ranks_.send(bytes_of_value(request), rank);
    ranks_.send(std::as_bytes(std::span(piece_)), rank);
  });
}

}  // namespace convoy
