#include "comm/collectives.h"

#include <algorithm>
#include <numeric>

#include "comm/chunked_transfer.h"

namespace convoy {
namespace {

// MPI_Reduce needs buffers as long as its array on the ranks that pass sums on.
constexpr size_t kCountsAddedAtOnce = size_t{1} << 18;

size_t sum_of_sizes(std::span<const size_t> sizes) { return std::reduce(sizes.begin(), sizes.end()); }

Bytes join_texts(const std::vector<std::string>& texts) {
  Bytes joined;
  for (const std::string& text : texts) {
    append_value<uint64_t>(joined, text.size());
    append(joined, bytes_of(text));
  }
  return joined;
}

std::vector<std::string> part_texts(ByteView joined) {
  std::vector<std::string> texts;
  while (!joined.empty()) {
    const auto size = load<uint64_t>(joined.data());
    texts.emplace_back(text_of(joined.subspan(sizeof(size), size)));
    joined = joined.subspan(sizeof(size) + size);
  }
  return texts;
}

}  // namespace

TreeNeighbors::TreeNeighbors(const Communicator& ranks) {
  const int rank = ranks.rank();
  for (int distance = 1; (rank & distance) == 0 && rank + distance < ranks.size(); distance *= 2)
    children.push_back(rank + distance);
  if (rank > 0) parent = rank & (rank - 1);
}

void add_on_root(Communicator& ranks, std::span<int64_t> counts) {
  for (size_t first = 0; first < counts.size(); first += kCountsAddedAtOnce)
    ranks.reduce_sum(counts.subspan(first, std::min(kCountsAddedAtOnce, counts.size() - first)));
}

// Bruck's algorithm: each turn doubles the number of ranks whose bytes a rank holds. MPI_Allgatherv would send long
// messages both ways at once, which ChunkedTransfer is there to avoid.
int64_t append_from_all(Communicator& ranks, Bytes& bytes) {
  ChunkedTransfer transfer(ranks);
  std::vector<size_t> sizes(ranks.size());  // of this rank's bytes, and then of each following rank's
  sizes[0] = bytes.size();
  int64_t sent = 0;
  for (int held = 1; held < ranks.size(); held *= 2) {
    const auto exchange = [&](ByteView outgoing, std::span<std::byte> incoming) {
      transfer.receive(incoming, (ranks.rank() + held) % ranks.size());
      transfer.send(outgoing, (ranks.rank() + ranks.size() - held) % ranks.size());
      transfer.await();
    };
    const std::span<size_t> given = std::span(sizes).first(std::min(held, ranks.size() - held));
    const std::span<size_t> taken = std::span(sizes).subspan(held, given.size());
    exchange(std::as_bytes(given), std::as_writable_bytes(taken));
    const size_t end = bytes.size();
    bytes.resize(end + sum_of_sizes(taken));
    exchange(ByteView(bytes).first(sum_of_sizes(given)), std::span(bytes).subspan(end));
    sent += static_cast<int64_t>(sum_of_sizes(given));
  }
  return sent;
}

std::vector<std::string> all_texts(Communicator& ranks, const std::string& text) {
  const Bytes own = join_texts({text});
  const std::vector<size_t> sizes = all_values(ranks, own.size());
  Bytes joined(sum_of_sizes(sizes));
  ranks.all_gather_varying(own, sizes, joined);
  return part_texts(joined);
}

void broadcast_texts(Communicator& ranks, std::vector<std::string>& texts) {
  Bytes joined = join_texts(texts);
  broadcast_all(ranks, joined);
  texts = part_texts(joined);
}

}  // namespace convoy
