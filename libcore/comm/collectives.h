#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "comm/communicator.h"

// Collectives on values whose length differs between ranks. They carry control data, and are not tuned for speed.

namespace convoy {

/// Copies rank 0's vector or string to every rank.
template <typename Container>
void broadcast_all(Communicator& ranks, Container& values) {
  uint64_t size = values.size();
  ranks.broadcast(writable_bytes_of_value(size));
  values.resize(size);
  ranks.broadcast(std::as_writable_bytes(std::span(values)));
}

/// Appends the other ranks' elements to rank 0's vector or string, in the order of the ranks.
template <typename Container>
void append_on_root(Communicator& ranks, Container& values) {
  uint64_t size = values.size();
  if (!ranks.is_root()) {
    ranks.send(bytes_of_value(size), 0);
    ranks.send(std::as_bytes(std::span(values)), 0);
    return;
  }
  for (int rank = 1; rank < ranks.size(); ++rank) {
    ranks.receive(writable_bytes_of_value(size), rank);
    values.resize(values.size() + size);
    ranks.receive(std::as_writable_bytes(std::span(values).last(size)), rank);
  }
}

/// Adds the other ranks' elements to rank 0's with +=, in the order of the ranks. All vectors have the same length.
template <typename Value>
void add_on_root(Communicator& ranks, std::vector<Value>& values) {
  constexpr size_t kAddedAtOnce = size_t{1} << 16;
  std::vector<Value> received;
  for (size_t first = 0; first < values.size(); first += kAddedAtOnce) {
    const std::span<Value> piece = std::span(values).subspan(first, std::min(kAddedAtOnce, values.size() - first));
    if (!ranks.is_root()) ranks.send(std::as_bytes(piece), 0);
    for (int rank = 1; ranks.is_root() && rank < ranks.size(); ++rank) {
      received.resize(piece.size());
      ranks.receive(std::as_writable_bytes(std::span(received)), rank);
      for (size_t i = 0; i < piece.size(); ++i) piece[i] += received[i];
    }
  }
}

/// All-gather: returns every rank's value on every rank. The value must be trivially copyable.
template <typename Value>
std::vector<Value> all_values(Communicator& ranks, const Value& value) {
  std::vector<Value> values{value};
  append_on_root(ranks, values);
  broadcast_all(ranks, values);
  return values;
}

/// Ring all-gather: appends the other ranks' bytes, under 2 GiB each, in the order in which they arrive. Returns the
/// number of bytes that this rank sent.
int64_t append_from_all(Communicator& ranks, Bytes& bytes);

/// All-gather: returns every rank's text on every rank.
std::vector<std::string> all_texts(Communicator& ranks, const std::string& text);

/// Copies rank 0's texts to every rank.
void broadcast_texts(Communicator& ranks, std::vector<std::string>& texts);

}  // namespace convoy
