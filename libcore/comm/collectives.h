#pragma once

#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.h"

// Collectives on containers and plain values. In each, the messages that any rank sends and receives grow with the
// logarithm of the number of ranks.

namespace convoy {

/// Copies rank 0's vector or string to every rank.
template <typename Container>
void broadcast_all(Communicator& ranks, Container& values) {
  uint64_t size = values.size();
  ranks.broadcast(writable_bytes_of_value(size));
  values.resize(size);
  ranks.broadcast(std::as_writable_bytes(std::span(values)));
}

/// A rank's neighbours in a binomial tree whose root is rank 0. A subtree holds consecutive ranks. So a rank that
/// receives from its children in order, and then sends to its parent, passes on data in the order of the ranks.
struct TreeNeighbors {
  explicit TreeNeighbors(const Communicator& ranks);

  std::vector<int> children;
  std::optional<int> parent;
};

/// Sends a vector or string, with its length, to a rank that calls append_received().
template <typename Container>
void send_with_length(Communicator& ranks, const Container& values, int to) {
  ranks.send(bytes_of_value(uint64_t{values.size()}), to);
  ranks.send(std::as_bytes(std::span(values)), to);
}

template <typename Container>
void append_received(Communicator& ranks, Container& values, int from) {
  uint64_t size = 0;
  ranks.receive(writable_bytes_of_value(size), from);
  values.resize(values.size() + size);
  ranks.receive(std::as_writable_bytes(std::span(values).last(size)), from);
}

/// Appends the other ranks' elements to rank 0's vector or string, in the order of the ranks. They travel up a tree,
/// because the root of MPI_Gatherv receives a message from every rank.
template <typename Container>
void append_on_root(Communicator& ranks, Container& values) {
  const TreeNeighbors tree(ranks);
  Container passed_on = tree.parent ? values : Container();
  for (const int child : tree.children) append_received(ranks, tree.parent ? passed_on : values, child);
  if (tree.parent) send_with_length(ranks, passed_on, *tree.parent);
}

/// Adds the other ranks' counts to rank 0's. All ranks give the same number of counts.
void add_on_root(Communicator& ranks, std::span<int64_t> counts);

/// All-gather: returns every rank's value on every rank. The value must be trivially copyable.
template <typename Value>
std::vector<Value> all_values(Communicator& ranks, const Value& value) {
  std::vector<Value> values(ranks.size(), value);
  ranks.all_gather(bytes_of_value(value), std::as_writable_bytes(std::span(values)));
  return values;
}

/// All-gather for a step's bulk data: appends the bytes of the following ranks, wrapping round to rank 0. Returns the
/// number of bytes that this rank sent.
int64_t append_from_all(Communicator& ranks, Bytes& bytes);

/// All-gather: returns every rank's text on every rank.
std::vector<std::string> all_texts(Communicator& ranks, const std::string& text);

/// Copies rank 0's texts to every rank.
void broadcast_texts(Communicator& ranks, std::vector<std::string>& texts);

}  // namespace convoy
